"""Training the shipped prober in parts."""
