"""Models that are fitted once, saved, and used on new recordings."""
