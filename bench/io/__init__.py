"""Readers and writers of media, tables and graph files."""
