"""Files of labelled spans: annotations and predictions."""
