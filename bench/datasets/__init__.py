"""Datasets: their cards, loaders and checks."""
