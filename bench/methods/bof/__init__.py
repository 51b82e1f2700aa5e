"""Bag-of-features baselines: local space-time features, a vocabulary and SVMs."""
