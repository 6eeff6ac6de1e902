"""The steps of the analysis, one a bundle."""
