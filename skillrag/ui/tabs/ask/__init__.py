"""Ask a question, or replay a recorded one, beside the map."""
