"""Running many questions, and storing their traces and the user's marks."""
