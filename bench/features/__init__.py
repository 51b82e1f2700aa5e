"""The feature cache: its keys, its entries, and the workers that fill it."""
