"""Training a model's prober and router."""
