"""Superpixel group mining (Huang and McKenna)."""
