"""Classifiers and decoders, which work on the vectors of any encoder."""
