"""Why an answer failed, and what would help."""
