"""The runner, the feature cache and the run record."""
