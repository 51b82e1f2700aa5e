"""Simple methods that show what a dataset gives away."""
