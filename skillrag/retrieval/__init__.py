"""Searching a collection. Start with `registry.py`."""
