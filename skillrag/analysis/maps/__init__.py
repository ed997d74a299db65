"""Maps of failure states: numbers only, with no figure in sight."""
