"""A project's scoring, laid out for the refinement kernels.

Those kernels work on LANES distances at once. Lane set 0 holds OMA's twelve starting distances,
the first pass's, and three short ones. Each further set is a window of consecutive grid points.
Windows overlap, so that every grid point has two neighbours on each side in some window.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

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

STARTS = [
    nearest_grid_point(distance)
    for distance in (35, 49, 71, 98, 115, 133, 152, 174, 200, 229, 262, 300)
]
_OPENING_SET = sorted([*STARTS, FIRST_PASS_POINT, *map(nearest_grid_point, (0, 4, 15))])
START_LANES = sum(1 << _OPENING_SET.index(point) for point in STARTS)
FIRST_PASS_LANE = _OPENING_SET.index(FIRST_PASS_POINT)

# A path is summed up as counts of kinds: unordered pairs of amino acids, gaps, columns with an X.
GAP_KIND = UNKNOWN * (UNKNOWN + 1) // 2
KINDS = GAP_KIND + 2


class ScoreTables(NamedTuple):
    points: NDArray[np.int64]  # [lane set, lane]: the grid point
    scale: float  # integer scores are real ones times this, rounded
    scores: NDArray[Any]  # [lane set, residue, residue, lane], in 16 or 32 bits
    openings: NDArray[Any]  # [lane set, lane]
    extension: int
    kinds: NDArray[np.uint8]  # [residue, residue]
    kind_scores: NDArray[np.float64]  # [lane set, kind, lane]
    series: NDArray[np.float64]  # [term, kind]: for the variance of near-identical sequences
    distances: NDArray[np.float64]  # [grid point]
    gap_openings: NDArray[np.float64]  # [grid point]

    @classmethod
    def build(cls, scoring: Scoring) -> ScoreTables:
        """They have no integer scores until they are `scaled`."""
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
            0.0,
            np.empty(0),
            np.empty(0),
            0,
            kinds,
            aligned_copy(kind_scores, np.float64),
            np.array([term[upper] for term in _series_terms()]),
            GRID,
            openings,
        )

    def scaled(self, scale: float, dtype: DTypeLike) -> ScoreTables:
        rounded = np.rint(self.kind_scores * scale).astype(dtype)
        return self._replace(
            scale=float(scale),
            scores=aligned_copy(rounded.take(self.kinds, axis=1), dtype),
            openings=aligned_copy(rounded[:, GAP_KIND], dtype),
            extension=round(GAP_EXTENSION * scale),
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
