"""Which segments a run got wrong, and what its method saw there."""
