"""From a name, a preset or a file to a method with its parameters."""
