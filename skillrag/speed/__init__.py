"""`skillrag bench`: real runs, timed our way and plain transformers' way."""
