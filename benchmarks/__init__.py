"""Whole prespec commands beside the programs that one would otherwise write. docs/benchmarks.md has the method."""
