"""One trajectory in full, with its forks and the other methods beside it."""
