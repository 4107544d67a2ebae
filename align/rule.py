"""OMA's rule inside a region of a pair's matrix: the first pass, refinement, score and span."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.align.estimate import gaps_of
from allkin.align.matrix import fill, overflowed
from allkin.align.refine import Best, Refiner, refine
from allkin.align.region import cover, cover_everything
from allkin.align.tables import FIRST_PASS_LANE, LANES
from allkin.core.jit import inlined, kernel
from allkin.core.simd import greatest, load, part, pointer


class Thresholds(NamedTuple):
    floor: float  # the first-pass score below which a pair is not refined
    min_score: float
    min_span: int
    min_span_fraction: float


class Findings(NamedTuple):
    """Of some listed pairs. A finding is replaced only by one that scores more."""

    pairs: NDArray[np.void]  # PAIR
    first_pass_scores: NDArray[np.float64]
    top_scores: NDArray[np.float64]  # the best at any of the starting distances
    segments: NDArray[np.int64]  # of each one's path; 0 until it has one
    slightly_biased: NDArray[np.bool_]  # for the bias test to fill in
    path: NDArray[np.int32]  # the one that was found last


@inlined
def _describe(refiner: Refiner, rule: Thresholds, a: Any, b: Any, best: Best, pair: Any) -> None:
    """Fill in a PAIR record, but for its two ids and its bias."""
    path = refiner.path[: best.segments]
    start1, start2 = path[-1, 0], path[-1, 1]
    end1, end2 = path[0, 0] + path[0, 2] - 1, path[0, 1] + path[0, 2] - 1
    matches = identities = 0
    for k in range(len(path)):
        first, second = pointer(a, path[k, 0] - 1), pointer(b, path[k, 1] - 1)
        matches += path[k, 2]
        for step in range(path[k, 2]):
            identities += first[step] == second[step]
    gaps, gap_residues = gaps_of(path)
    span = min(end1 - start1, end2 - start2) + 1
    long_enough = span >= max(rule.min_span, rule.min_span_fraction * min(len(a), len(b)))
    pair.score, pair.variance = best.score, best.variance
    pair.distance = refiner.tables.distances[best.point]
    pair.start1, pair.end1, pair.start2, pair.end2 = start1, end1, start2, end2
    pair.columns, pair.identities, pair.gap_openings = matches + gap_residues, identities, gaps
    pair.kept = best.score >= rule.min_score and long_enough


@kernel
def refine_pairs(
    refiner: Refiner,
    rule: Thresholds,
    sequences: Any,
    found: Findings,
    chosen: Any,
    outlines: Any,
    runs: Any,
) -> tuple[Any, int]:
    """Apply the rule to the chosen pairs. `outlines[k]` is the slice of `runs` for `chosen[k]`.

    With no runs it takes whole matrices. Returns which overflowed, and the cells computed.
    """
    matrix, tables, cells = refiner.matrix, refiner.tables, 0
    too_high = np.zeros(len(chosen), np.bool_)
    for k in range(len(chosen)):
        which = chosen[k]
        pair = found.pairs[which]
        a, b = part(*sequences, pair.first), part(*sequences, pair.second)
        if len(runs) == 0:
            cover_everything(matrix.region, len(a), len(b))
        else:
            cover(matrix.region, len(a), len(b), runs[outlines[k, 0] : outlines[k, 1]])
        filled = fill(matrix, tables, 0, a, b)
        first_pass_score = matrix.best[FIRST_PASS_LANE] / tables.scale
        first_pass_score = max(first_pass_score, found.first_pass_scores[which])
        found.top_scores[which] = greatest(load(matrix.best, 0, LANES)) / tables.scale
        best = Best(0, 0, 0.0, 0.0, 0)
        if first_pass_score >= rule.floor and not overflowed(matrix):
            best, refilled = refine(refiner, a, b)
            filled += refilled
        cells += filled * (pair.first != pair.second)
        too_high[k] = overflowed(matrix)
        if too_high[k]:
            continue
        found.first_pass_scores[which] = first_pass_score
        if best.score > pair.score:
            _describe(refiner, rule, a, b, best, pair)
            path, found.segments[which] = refiner.path[: best.segments], best.segments
            for at in range(path.size):
                pointer(found.path, 0)[at] = pointer(path, 0)[at]
    return too_high, cells
