"""Encoders: from what was extracted in a span of frames to one vector."""
