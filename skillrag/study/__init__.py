"""Many questions: running, storing, scoring, and calibrating a model on them."""
