"""Where things are kept, and how: the home, whole-or-absent writes, SQLite, formats."""
