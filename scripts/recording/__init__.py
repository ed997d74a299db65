"""Recording the built-in study in parts."""
