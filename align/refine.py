"""OMA's refinement: align at twelve distances, then realign at the best path's own until it holds.

The exact form follows the rule to the letter. The quick form traces only the starts that can win,
and realigns only between the paths it has traced.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.align.estimate import PathSummary, estimate, variance
from allkin.align.matrix import Matrix, fill, overflowed
from allkin.align.paths import Paths, trace
from allkin.align.region import keep_used
from allkin.align.tables import LANES, START_LANES, ScoreTables, lane_set_of
from allkin.core.jit import helper, inlined
from allkin.core.simd import lanes_above, load, pointer, trailing_zeros

# The quick form traces a start whose score is this many points from the best rescored one,
RIVAL = 3.0
PEAK_RIVAL = 30.0  # or this many, if it also beats the starts beside it.
MAX_ROUNDS = 50  # the score rises every round, so this only guards against rounding

_NO_LANES = 0


class Refiner(NamedTuple):
    exact: bool
    tables: ScoreTables
    matrix: Matrix
    paths: Paths
    estimate: PathSummary
    path: NDArray[np.int32]  # the segments of the best path so far

    @classmethod
    def allocate(cls, exact: bool, tables: ScoreTables, matrix: Matrix, rows: int) -> Refiner:
        path = np.empty((rows + 1, 3), np.int32)
        return cls(exact, tables, matrix, Paths.allocate(rows), PathSummary.allocate(), path)


class Best(NamedTuple):
    """What is known of `Refiner.path`."""

    segments: int
    point: int
    score: float
    variance: float
    optimal: int  # mask of the lanes, in the set it was traced in, where no path scores higher


@inlined
def _consider(refiner: Refiner, lane_set: int, a: Any, b: Any, lane: int, best: Best) -> Any:
    """Rescore a traced lane's path. Returns the better Best, and the lanes where it is optimal."""
    path, work = refiner.paths.segments[lane, : refiner.paths.counts[lane]], refiner.estimate
    point, score = estimate(work, refiner.tables, lane_set, a, b, path)
    optimal = ~lanes_above(load(refiner.matrix.best, 0, LANES), load(work.lane_scores, 0, LANES))
    if len(path) and score > best.score:
        source, target = pointer(path, 0), pointer(refiner.path, 0)
        for at in range(path.size):
            target[at] = source[at]
        best = Best(len(path), point, score, variance(work, refiner.tables, point), optimal)
    return best, optimal


@helper
def _lanes_round(tables: ScoreTables, lane_set: int, point: int) -> int:
    """The mask of a grid point's lane, or of the two that it lies between, or else of none."""
    for lane in range(LANES):
        if tables.points[lane_set, lane] == point:
            return 1 << lane
        if lane and tables.points[lane_set, lane - 1] < point < tables.points[lane_set, lane]:
            return 3 << lane - 1
    return _NO_LANES


@helper
def _rivals(refiner: Refiner, best: Best) -> int:
    """The lanes whose paths may beat the best one, once each is scored at its own distance."""
    scores, rivals = refiner.matrix.best, _lanes_round(refiner.tables, 0, best.point)
    for lane in range(LANES):
        peak = scores[lane] >= max(scores[max(lane - 1, 0)], scores[min(lane + 1, LANES - 1)])
        if scores[lane] > refiner.tables.scale * (best.score - (PEAK_RIVAL if peak else RIVAL)):
            rivals |= 1 << lane
    return rivals


@inlined
def _choose_start(refiner: Refiner, a: Any, b: Any) -> Any:
    """The start whose path rescores highest, and the lanes whose best paths have been traced."""
    matrix, paths, tables = refiner.matrix, refiner.paths, refiner.tables
    top = trailing_zeros(START_LANES)
    for lane in range(LANES):
        if START_LANES >> lane & 1 and matrix.best[lane] > matrix.best[top]:
            top = lane
    trace(matrix, paths, tables, 0, a, b, 1 << top)
    best, known = _consider(refiner, 0, a, b, top, Best(0, 0, 0.0, 0.0, _NO_LANES))
    others = (START_LANES if refiner.exact else _rivals(refiner, best)) & ~known
    trace(matrix, paths, tables, 0, a, b, others)
    for lane in range(LANES):
        if (others & START_LANES & ~known) >> lane & 1:
            best, optimal = _consider(refiner, 0, a, b, lane, best)
            known |= optimal
    return best, known | others


@inlined
def refine(refiner: Refiner, a: Any, b: Any) -> tuple[Best, int]:
    """Refine, with lane set 0 filled. Also returns the further cells that it took.

    The result means nothing if the matrix has overflowed afterwards.
    """
    matrix, paths, tables = refiner.matrix, refiner.paths, refiner.tables
    best, traced = _choose_start(refiner, a, b)
    lane_set = cells = 0
    for _ in range(MAX_ROUNDS if best.segments else 0):
        point, lanes = best.point, _lanes_round(tables, lane_set, best.point)
        own_lane = lanes != _NO_LANES and lanes & lanes - 1 == 0
        # A path that is best on both sides of a distance is, in practice, best at it.
        bracketed = own_lane or (lanes != _NO_LANES and not refiner.exact)
        if bracketed and lanes & ~best.optimal == 0:
            break
        if not own_lane:
            if bracketed:
                trace(matrix, paths, tables, 0, a, b, lanes & ~traced)
                keep_used(matrix.region)
            lane_set = lane_set_of(point)
            cells += fill(matrix, tables, lane_set, a, b)
            if overflowed(matrix):
                break
            lanes = _lanes_round(tables, lane_set, point)
        trace(matrix, paths, tables, lane_set, a, b, lanes)
        best = _consider(refiner, lane_set, a, b, trailing_zeros(lanes), best)[0]
        if best.point == point:
            break
    return best, cells
