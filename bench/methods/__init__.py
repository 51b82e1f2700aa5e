"""The recognisers and what they share."""
