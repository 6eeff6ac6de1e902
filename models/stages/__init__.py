"""The steps of the analysis, and what they share."""
