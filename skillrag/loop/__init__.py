"""The algorithm. Start with `solve.py`."""
