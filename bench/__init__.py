"""A benchmark harness for recognising manipulation actions."""
