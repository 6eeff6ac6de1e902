"""One recipe for each shipped bundle."""
