"""Accuracy figures from findings and labels."""
