"""One reader a format. Each gives sections of text under their headings."""
