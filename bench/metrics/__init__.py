"""Scores, as plain functions on segments and arrays."""
