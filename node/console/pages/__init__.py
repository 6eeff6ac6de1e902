"""One module for each part of the menu, with templates of the same names."""
