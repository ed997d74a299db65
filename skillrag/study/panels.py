"""The runs behind the paper's four panels."""

PANELS = {"A": "probing", "B": "free", "C": "skill", "D": "invented"}
