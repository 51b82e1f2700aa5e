"""Scores: the counting as plain functions, and a record for each metric in `builtin`."""
