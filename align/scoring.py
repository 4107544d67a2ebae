"""Gonnet scoring matrices and gap costs at any evolutionary distance.

The rate matrix is that of Gonnet, Cohen and Benner (1992). Scores are 10 log10 odds.
"""

from __future__ import annotations

import math
from dataclasses import dataclass
from functools import cache
from importlib.resources import files
from itertools import accumulate

import numpy as np
from numpy.typing import ArrayLike, NDArray

from allkin.align.sequences import ALPHABET, UNKNOWN, Sequences

LETTERS = len(ALPHABET)
GAP_EXTENSION = -1.3961
GAP_OPENING_SLOPE = 7.434

# The PAM distances that OMA's refinement chooses from.
GRID = np.array(
    list(
        accumulate(range(1265), lambda d, _: min(d * 46 / 45, d + 1), initial=0.049449734348559203)
    )
)


def nearest_grid_point(distance: float) -> int:
    return int(np.abs(GRID - distance).argmin())


FIRST_PASS_POINT = nearest_grid_point(224)


def gap_opening(distance: ArrayLike) -> NDArray[np.float64]:
    """The score of a gap's first residue. Each further one scores GAP_EXTENSION."""
    return -37.64 + GAP_OPENING_SLOPE * np.log10(distance)


def rate_matrix() -> NDArray[np.float64]:
    """Entry [i, j] is the rate from residue j to residue i, per PAM."""
    with (files(__package__) / "log_pam1.tsv").open() as lines:
        return np.loadtxt(lines, skiprows=1, usecols=range(1, UNKNOWN + 1))


@cache
def frequencies() -> NDArray[np.float64]:
    """The stationary frequencies of the 20 amino acids."""
    values, vectors = np.linalg.eig(rate_matrix())
    stationary = vectors[:, np.abs(values).argmin()].real
    return stationary / stationary.sum()


def scoring_matrix(distance: ArrayLike) -> NDArray[np.float64]:
    """The symmetric 21 x 21 matrix at each distance. X scores 0 against everything."""
    values, vectors = np.linalg.eig(rate_matrix())
    # expm1 keeps the digits of the tiny substitution probabilities at the shortest distances.
    growth = np.expm1(np.multiply.outer(distance, values))[..., None, :]
    transitions = np.eye(UNKNOWN) + ((vectors * growth) @ np.linalg.inv(vectors)).real
    scores = 10 * np.log10(transitions / frequencies()[:, None])
    matrix = np.zeros((*np.shape(distance), LETTERS, LETTERS))
    matrix[..., :UNKNOWN, :UNKNOWN] = (scores + scores.swapaxes(-1, -2)) / 2
    return matrix


@dataclass(frozen=True, eq=False)
class Scoring:
    """The tables of one project.

    Their last digits depend on the maths library, so a project computes them once, stores them
    and hands them to its workers.
    """

    matrices: NDArray[np.float64]  # [grid point, residue, residue]
    gap_openings: NDArray[np.float64]  # [grid point]

    @classmethod
    def gonnet(cls) -> Scoring:
        return cls(scoring_matrix(GRID), gap_opening(GRID))

    def to_bytes(self) -> bytes:
        return np.concatenate((self.matrices.ravel(), self.gap_openings)).astype("<f8").tobytes()

    @classmethod
    def from_bytes(cls, data: bytes) -> Scoring:
        shape = len(GRID), LETTERS, LETTERS
        matrices, gap_openings = np.split(np.frombuffer(data, "<f8").copy(), [math.prod(shape)])
        return cls(matrices.reshape(shape), gap_openings.reshape(len(GRID)))

    def self_scores(self, sequences: Sequences) -> NDArray[np.float64]:
        """Each sequence's refined score against itself: its diagonal at the shortest distance."""
        scores = self.matrices[0].diagonal().take(sequences.residues)
        return np.add.reduceat(scores, sequences.offsets[:-1])
