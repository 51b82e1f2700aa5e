"""Checks that a method keeps its contract."""
