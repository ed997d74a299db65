"""How runs look: templates, colours, and the data behind the map."""
