"""One training loop, and for each bundle a recipe that feeds it."""
