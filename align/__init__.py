"""Scoring, vector kernels, seeds and refinement. Arrays in, arrays out."""
