"""Runs set side by side, with their statistics."""
