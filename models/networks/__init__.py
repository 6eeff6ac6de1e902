"""The networks that a bundle can name."""
