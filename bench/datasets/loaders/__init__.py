"""Loaders for the layouts of public datasets."""
