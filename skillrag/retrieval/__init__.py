"""Collections of passages, and searching them."""
