"""Which CPU model reads best, and best knows when its evidence is missing."""
