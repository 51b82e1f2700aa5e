"""One module per verb. Each has a `command`: a function, or a Typer group."""
