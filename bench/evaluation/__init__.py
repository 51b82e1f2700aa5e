"""Running experiments and scoring them."""
