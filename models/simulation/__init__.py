"""Simulated ultrasound, for the demo and for what the training data lacks."""
