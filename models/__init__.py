"""Pixels in, findings out: networks, bundles, measurement geometry, training and evaluation."""
