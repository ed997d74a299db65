"""Language models: which one runs, and generation with hidden states."""
