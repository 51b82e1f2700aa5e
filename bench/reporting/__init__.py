"""Tables, statistics, figures, HTML and MLflow."""
