"""A first question set for a collection: a model writes it, and rules check every question."""
