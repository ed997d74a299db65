"""How well the observer agrees with people."""
