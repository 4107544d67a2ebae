"""A project's scoring, laid out for the refinement kernels.

Those kernels work on LANES distances at once. Lane set 0 holds OMA's twelve starting distances,
the first pass's, and three short ones. Each further set is a window of consecutive grid points.
Windows overlap, so that every grid point has two neighbours on each side in some window.
"""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.align.scoring import (
    FIRST_PASS_POINT,
    GAP_EXTENSION,
    GRID,
    LETTERS,
    Scoring,
    nearest_grid_point,
    rate_matrix,
)
from allkin.align.sequences import UNKNOWN
from allkin.core.jit import helper
from allkin.core.simd import aligned_copy

LANES = 16
NEIGHBOURS = 2
WINDOW_STEP = LANES - 2 * NEIGHBOURS
WINDOWS = -(-(len(GRID) - LANES) // WINDOW_STEP) + 1

_STARTS = [
    nearest_grid_point(distance)
    for distance in (35, 49, 71, 98, 115, 133, 152, 174, 200, 229, 262, 300)
]
_OPENING_SET = sorted([*_STARTS, FIRST_PASS_POINT, *map(nearest_grid_point, (0, 4, 15))])
START_LANES = sum(1 << _OPENING_SET.index(point) for point in _STARTS)
FIRST_PASS_LANE = _OPENING_SET.index(FIRST_PASS_POINT)

# A path is summed up as counts of kinds: unordered pairs of amino acids, gaps, columns with an X.
GAP_KIND = UNKNOWN * (UNKNOWN + 1) // 2
KINDS = GAP_KIND + 2


class ScoreTables(NamedTuple):
    points: NDArray[np.int64]  # [lane set, lane]: the grid point
    scale: float  # integer scores are real ones times this, rounded
    scores: NDArray[np.int32]  # [lane set, residue, residue, lane]
    openings: NDArray[np.int32]  # [lane set, lane]
    extension: int
    kinds: NDArray[np.uint8]  # [residue, residue]
    kind_scores: NDArray[np.float64]  # [lane set, kind, lane]
    series: NDArray[np.float64]  # [term, kind]: for the variance of near-identical sequences
    odds: NDArray[np.float64]  # [grid point, residue, residue]
    distances: NDArray[np.float64]  # [grid point]
    gap_openings: NDArray[np.float64]  # [grid point]

    @classmethod
    def build(cls, scoring: Scoring, scale: float) -> ScoreTables:
        window_starts = np.minimum(np.arange(WINDOWS) * WINDOW_STEP, len(GRID) - LANES)
        points = np.vstack((_OPENING_SET, window_starts[:, None] + np.arange(LANES)))
        matrices, openings = np.moveaxis(scoring.matrices[points], 1, -1), scoring.gap_openings
        upper = np.triu_indices(UNKNOWN)
        kinds = np.full((LETTERS, LETTERS), KINDS - 1, np.uint8)
        kinds[upper] = kinds[upper[::-1]] = np.arange(GAP_KIND)
        kind_scores = np.zeros((len(points), KINDS, LANES))
        kind_scores[:, :GAP_KIND] = matrices[:, upper[0], upper[1]]
        kind_scores[:, GAP_KIND] = openings[points]
        return cls(
            points,
            float(scale),
            aligned_copy(np.rint(matrices * scale), np.int32),
            aligned_copy(np.rint(openings[points] * scale), np.int32),
            round(GAP_EXTENSION * scale),
            kinds,
            aligned_copy(kind_scores, np.float64),
            np.array([term[upper] for term in _series_terms()]),
            10 ** (scoring.matrices / 10),
            GRID,
            openings,
        )


def _series_terms() -> tuple[NDArray[np.float64], ...]:
    """A column's log-likelihood near distance 0 is `order * ln(d) + linear * d + square * d**2`."""
    rates = rate_matrix()
    # Not `@`, as BLAS would make the last digits depend on the CPU.
    squared = (rates[:, :, None] * rates).sum(axis=1)
    cubed = (squared[:, :, None] * rates).sum(axis=1)
    same = np.eye(UNKNOWN, dtype=bool)
    linear = np.where(same, rates, squared / (2 * rates))
    square = np.where(same, (squared - rates**2) / 2, cubed / (6 * rates) - linear**2 / 2)
    return 1.0 - same, linear, square


@helper
def lane_set_of(point: int) -> int:
    """The window in which this grid point is at least NEIGHBOURS from either end, if any is."""
    return 1 + min(max(point - NEIGHBOURS, 0) // WINDOW_STEP, WINDOWS - 1)
