"""Describing video frames with a frozen image encoder."""
