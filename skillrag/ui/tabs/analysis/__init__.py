"""A study's analysis: the paper's panels, separability, the gate and the methods."""
