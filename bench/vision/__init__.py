"""Image and geometry algorithms, as plain functions on arrays."""
