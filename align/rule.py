"""OMA's rule for one pair: the first pass, refinement, and the tests of score and span.

The exact form works on the whole matrix, the quick form inside a coarse pass's outline. Both are
pure functions of the two sequences.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.align.coarse_pass import (
    OVERFLOW,
    CoarsePass,
    set_columns,
    set_distance,
    sweep,
)
from allkin.align.estimate import composition_bonus, gaps_of
from allkin.align.matrix import fill, overflowed
from allkin.align.outline import outline
from allkin.align.prefilter import Prefilter, reaches
from allkin.align.refine import Best, Refiner, refine
from allkin.align.region import cover_everything
from allkin.align.strips import BACKWARD, FORWARD, fill_profile
from allkin.align.tables import FIRST_PASS_LANE
from allkin.core.jit import helper, kernel
from allkin.core.simd import pointer

# What became of a pair
FAILED, PASSED, OVERFLOWED = range(3)
# Entries of Workspace.counters
COUNTERS = ("prefilter_cells", "coarse_cells", "refined", "refined_cells", "refined_again")
_PREFILTER_CELLS, _COARSE_CELLS, _REFINED, _REFINED_CELLS, _REFINED_AGAIN = range(len(COUNTERS))

_PREFILTER = 2

# How far the quick form looks, in points.
COARSE_MARGIN = 22.0  # a pair this far short in the prefilter or coarse pass is dropped
REGION_MARGIN = 29.0  # the region holds the paths this close to the coarse pass's best,
# and more where the pair is strong yet far from identical: its best path at its own distance then
# strays further from that at PAM 224.
MARGIN_GROWTH, MOST_GROWTH = 1 / 45, 60.0
IDENTICAL_RESIDUE = 4.6  # the mean score of a residue against itself at PAM 224
FLOOR_MARGIN = 28.0  # paths this far short of the first pass are left out, whatever the best
# A second coarse pass uses a pair's own distance. It is for those that fail the rule by their span
NEAR_MISS = 20.0  # or by less than this,
CLOSE = 100.0  # and for biased ones under this many PAM, where long gaps may chain their runs.
SECOND_TRY_GROWTH = 20.0


class Thresholds(NamedTuple):
    floor: float  # the first-pass score below which a pair is not refined
    first_pass_score: float
    min_score: float
    min_span: int
    min_span_fraction: float


class Workspace(NamedTuple):
    thresholds: Thresholds
    refiner: Refiner
    prefilter: Prefilter
    coarse: CoarsePass  # at PAM 224
    second_coarse: CoarsePass  # at the distance of the pair in hand
    rescaled: bool  # it gets only pairs that have overflowed a finer scale
    profiled: NDArray[np.int64]  # [FORWARD, BACKWARD, _PREFILTER]: whose profile is built
    last: NDArray[np.int64]  # of the last pair: its integer first-pass score, its path's segments
    counters: NDArray[np.int64]


@helper
def _describe(workspace: Workspace, a: Any, b: Any, best: Best, pair: Any) -> None:
    """Fill in a PAIR record, but for its two ids."""
    refiner, rule = workspace.refiner, workspace.thresholds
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
    bonus = composition_bonus(
        refiner.estimate, refiner.tables, best.point, a[start1 - 1 : end1], b[start2 - 1 : end2]
    )
    span = min(end1 - start1, end2 - start2) + 1
    long_enough = span >= max(rule.min_span, rule.min_span_fraction * min(len(a), len(b)))
    pair.score, pair.variance = best.score, best.variance
    pair.distance = refiner.tables.distances[best.point]
    pair.start1, pair.end1, pair.start2, pair.end2 = start1, end1, start2, end2
    pair.columns, pair.identities, pair.gap_openings = matches + gap_residues, identities, gaps
    pair.kept = best.score >= rule.min_score and long_enough
    pair.biased = best.score - matches * bonus < rule.first_pass_score


@helper
def _within_region(workspace: Workspace, a: Any, b: Any, floor: float, pair: Any) -> int:
    matrix, tables = workspace.refiner.matrix, workspace.refiner.tables
    workspace.counters[_REFINED_CELLS] += fill(matrix, tables, 0, a, b)
    workspace.last[0] = matrix.best[FIRST_PASS_LANE]
    if overflowed(matrix):
        return OVERFLOWED
    if workspace.last[0] < floor * tables.scale:
        return FAILED
    best, cells = refine(workspace.refiner, a, b)
    workspace.counters[_REFINED_CELLS] += cells
    if overflowed(matrix):
        return OVERFLOWED
    if best.segments == 0:
        return FAILED
    workspace.last[1] = best.segments
    _describe(workspace, a, b, best, pair)
    return PASSED


@helper
def _in_doubt(rule: Thresholds, pair: Any) -> bool:
    if pair.kept:
        return pair.biased and pair.distance < CLOSE
    return pair.score >= rule.min_score - NEAR_MISS


@helper
def _within_outline(workspace: Workspace, a: Any, b: Any, coarse_score: float, pair: Any) -> int:
    """Apply the rule after both sweeps of a coarse pass that scored `coarse_score` points."""
    coarse, region, floor = (
        workspace.coarse,
        workspace.refiner.matrix.region,
        workspace.thresholds.floor,
    )
    workspace.counters[_REFINED] += 1
    divergence = max(min(coarse_score, IDENTICAL_RESIDUE * len(a) - coarse_score), 0.0)
    margin = REGION_MARGIN + min(MARGIN_GROWTH * divergence, MOST_GROWTH)
    outline(coarse, region, len(a), len(b), max(coarse_score - margin, floor - FLOOR_MARGIN))
    outcome = _within_region(workspace, a, b, floor, pair)
    if outcome != PASSED or not _in_doubt(workspace.thresholds, pair):
        return outcome

    workspace.counters[_REFINED_AGAIN] += 1
    coarse, score = workspace.second_coarse, 0
    set_distance(coarse, workspace.refiner.tables, pair.distance)
    for direction in (BACKWARD, FORWARD):
        set_columns(coarse, direction, b)
        score = sweep(coarse, direction, a, len(b))
    if score >= OVERFLOW:  # a coarser scale would cost more than it could find
        return PASSED
    outline(coarse, region, len(a), len(b), score / coarse.scale - margin - SECOND_TRY_GROWTH)
    return _within_region(workspace, a, b, 0.0, pair)


@helper
def _within_everything(workspace: Workspace, a: Any, b: Any, pair: Any) -> int:
    workspace.counters[_REFINED] += 1
    cover_everything(workspace.refiner.matrix.region, len(a), len(b))
    return _within_region(workspace, a, b, workspace.thresholds.floor, pair)


@helper
def _needs_profile(workspace: Workspace, kind: int, pair: Any) -> bool:
    held, workspace.profiled[kind] = workspace.profiled[kind], pair.second
    return held != pair.second


@helper
def _quickly(workspace: Workspace, a: Any, b: Any, pair: Any) -> int:
    prefilter, coarse, least = (
        workspace.prefilter,
        workspace.coarse,
        workspace.thresholds.floor - COARSE_MARGIN,
    )
    if _needs_profile(workspace, _PREFILTER, pair):
        fill_profile(prefilter.profile, prefilter.matrix, FORWARD, b)
    workspace.counters[_PREFILTER_CELLS] += len(a) * len(b)
    if least > 0 and not reaches(prefilter, a, len(b), least):
        return FAILED

    if _needs_profile(workspace, FORWARD, pair):
        set_columns(coarse, FORWARD, b)
    workspace.counters[_COARSE_CELLS] += len(a) * len(b)
    score = sweep(coarse, FORWARD, a, len(b))
    if score >= OVERFLOW:
        return OVERFLOWED
    if score < least * coarse.scale:
        # A coarse scale can round every match of a simple sequence to nothing.
        return _within_everything(workspace, a, b, pair) if workspace.rescaled else FAILED

    if _needs_profile(workspace, BACKWARD, pair):
        set_columns(coarse, BACKWARD, b)
    sweep(coarse, BACKWARD, a, len(b))
    return _within_outline(workspace, a, b, score / coarse.scale, pair)


@kernel
def apply_rule(
    workspace: Workspace, sequences: Any, first: Any, second: Any, pairs: Any, outcomes: Any
) -> int:
    """Apply the rule to pairs of positions, which are best sorted by `second`.

    Those that pass the first pass go to the front of `pairs`, and their number is returned.
    """
    (residues, offsets), passed = sequences, 0
    for k in range(len(first)):
        pair = pairs[passed]
        pair.first, pair.second = first[k], second[k]
        a = residues[offsets[pair.first] : offsets[pair.first + 1]]
        b = residues[offsets[pair.second] : offsets[pair.second + 1]]
        if len(a) == 0:
            outcomes[k] = FAILED
        elif workspace.refiner.exact:
            outcomes[k] = _within_everything(workspace, a, b, pair)
        else:
            outcomes[k] = _quickly(workspace, a, b, pair)
        passed += outcomes[k] == PASSED
    return passed
