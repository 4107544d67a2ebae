"""Bit scores and E-values of refined alignments (Karlin and Altschul, 1990)."""

import math

import numpy as np
from numpy.typing import ArrayLike, NDArray

# Two unrelated sequences reach a refined score S about K m n exp(-LAMBDA S) times.
# Fitted to shuffled real proteins; benchmarks/family_statistics.py checks the fit.
LAMBDA = 0.17
K = 0.007


def bit_scores(scores: ArrayLike) -> NDArray[np.float64]:
    return (LAMBDA * np.asarray(scores, np.float64) - math.log(K)) / math.log(2)


def log_e_values(bits: ArrayLike, search_space: ArrayLike) -> NDArray[np.float64]:
    """log10 of the E-values, where `search_space` is query length times database residues."""
    return np.log10(search_space) - np.asarray(bits) * math.log10(2)
