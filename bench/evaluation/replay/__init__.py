"""Going back to a finished run: finding its data, and fitting a fold's model again."""
