"""The atlas: the map of failures, linked to their table."""
