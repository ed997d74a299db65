"""The starter collection, and the publishers' benchmarks."""
