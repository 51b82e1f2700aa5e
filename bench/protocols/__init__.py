"""Tasks, folds and label maps."""
