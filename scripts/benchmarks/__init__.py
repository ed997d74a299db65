"""Running the shipped benchmarks in parts."""
