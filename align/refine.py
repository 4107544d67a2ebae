"""OMA's refinement: align at twelve distances, then realign at the best path's own until it holds.

The exact form does so on the whole matrix. The quick form keeps to the region that the sketch
draws, and traces only the starts that can win. Both are pure functions of the two sequences.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.align.estimate import Estimate, composition_bonus, estimate, gaps_of, variance
from allkin.align.jit import helper, kernel
from allkin.align.matrix import Matrix, fill, overflowed
from allkin.align.outline import outline
from allkin.align.paths import Paths, trace
from allkin.align.region import cover_everything, keep_used
from allkin.align.simd import lanes_above, load, pointer
from allkin.align.sketch import BACKWARD, FORWARD, OVERFLOW, Sketch, set_columns, sweep
from allkin.align.tables import FIRST_PASS_LANE, LANES, START_LANES, Tables, lane_set_of

# What became of a pair
FAILED, PASSED, OVERFLOWED = range(3)
# Entries of Refiner.counters
COUNTERS = ("sketch_cells", "refined", "refined_cells", "refined_again")
_SKETCH_CELLS, _REFINED, _REFINED_CELLS, _REFINED_AGAIN = range(len(COUNTERS))

MAX_ROUNDS = 50


class Margins(NamedTuple):
    """How far the quick form looks, in points."""

    sketch: float = 22.0  # a pair is dropped if its sketch falls this far short of the first pass
    region: float = 33.0  # the region holds the paths this close to the sketch's best
    wide: float = 50.0  # the same for a second try, when the pair nearly passes
    near: float = 20.0  # how far short of the least score it may then be
    pad: int = 1  # further diagonals on each side of those
    space: int = 8  # and the diagonals between two that are this close
    rival: float = 3.0  # a start is traced if its score is this close to the best rescored one
    peak_rival: float = 30.0  # or this close, if it also beats the starts beside it


class Refiner(NamedTuple):
    exact: bool
    margins: Margins
    floor: float  # the first-pass score below which a pair is not refined
    first_pass_score: float
    min_score: float
    min_span: int
    min_span_fraction: float
    tables: Tables
    matrix: Matrix
    paths: Paths
    sketch: Sketch
    estimate: Estimate
    path: NDArray[np.int32]  # the best path so far; see estimate.py
    last: NDArray[np.int64]  # of the last pair: its integer first-pass score, its path's segments
    counters: NDArray[np.int64]


class Best(NamedTuple):
    """What is known of `Refiner.path`."""

    segments: int
    point: int
    score: float
    variance: float
    optimal_lanes: int  # mask of the last lane set's lanes where no path scores higher


@helper
def _consider(
    refiner: Refiner, lane_set: int, a: Any, b: Any, lane: int, best: Best
) -> tuple[Best, int]:
    """Rescore a traced lane's path and keep it if it is best. Also returns its optimal lanes."""
    path = refiner.paths.segments[lane, : refiner.paths.counts[lane]]
    work = refiner.estimate
    point, score = estimate(work, refiner.tables, lane_set, a, b, path)
    beaten = lanes_above(load(refiner.matrix.best, 0, LANES), load(work.lane_scores, 0, LANES))
    if score > best.score:
        source, target = pointer(path, 0), pointer(refiner.path, 0)
        for at in range(path.size):
            target[at] = source[at]
        best = Best(len(path), point, score, variance(work, refiner.tables, point), ~beaten)
    return best, ~beaten


@helper
def _flanks(tables: Tables, lane_set: int, point: int) -> int:
    """The lane of a grid point, or else the two round it, as a mask. Outside the set, all lanes."""
    for lane in range(LANES):
        if tables.points[lane_set, lane] == point:
            return 1 << lane
        if lane and tables.points[lane_set, lane - 1] < point < tables.points[lane_set, lane]:
            return 3 << lane - 1
    return (2 << LANES) - 1


@helper
def _rivals(refiner: Refiner, best: Best) -> int:
    """The lanes whose paths may beat the best one once each is scored at its own distance."""
    scores, scale, margins = refiner.matrix.best, refiner.tables.scale, refiner.margins
    rivals = _flanks(refiner.tables, 0, best.point)
    rivals = rivals if rivals < 1 << LANES else 1 << LANES - 1
    for lane in range(LANES):
        peak = scores[lane] >= max(scores[max(lane - 1, 0)], scores[min(lane + 1, LANES - 1)])
        if scores[lane] > scale * (best.score - (margins.peak_rival if peak else margins.rival)):
            rivals |= 1 << lane
    return rivals


@helper
def _choose_start(refiner: Refiner, a: Any, b: Any) -> tuple[Best, int]:
    """With lane set 0 filled, the start whose path rescores highest, and the lanes traced."""
    matrix, top = refiner.matrix, FIRST_PASS_LANE + 1
    for lane in range(LANES):
        if START_LANES >> lane & 1 and matrix.best[lane] > matrix.best[top]:
            top = lane
    trace(matrix, refiner.paths, refiner.tables, 0, a, b, 1 << top)
    best, known = _consider(refiner, 0, a, b, top, Best(0, 0, -1.0, 0.0, 0))
    others = (START_LANES if refiner.exact else _rivals(refiner, best)) & ~known
    trace(matrix, refiner.paths, refiner.tables, 0, a, b, others)
    for lane in range(LANES):
        if (others & START_LANES & ~known) >> lane & 1:
            best, optimal = _consider(refiner, 0, a, b, lane, best)
            known |= optimal
    return best, others | 1 << top


@helper
def _settle(refiner: Refiner, a: Any, b: Any) -> Best:
    """With lane set 0 filled, carry out the rest of the refinement."""
    matrix, tables = refiner.matrix, refiner.tables
    best, traced = _choose_start(refiner, a, b)
    lane_set = 0
    for _ in range(MAX_ROUNDS):
        flanks = _flanks(tables, lane_set, best.point)
        # A path that is best on both sides of a distance is, in practice, best at it.
        between = flanks & flanks - 1 != 0
        if (
            flanks & ~best.optimal_lanes == 0
            and flanks < 1 << LANES
            and not (between and refiner.exact)
        ):
            break
        if between:
            if lane_set == 0 and flanks < 1 << LANES and not refiner.exact:
                missing = flanks & ~traced & ~best.optimal_lanes
                trace(matrix, refiner.paths, tables, 0, a, b, missing)
                keep_used(matrix.region)
            lane_set = lane_set_of(best.point)
            refiner.counters[_REFINED_CELLS] += fill(matrix, tables, lane_set, a, b)
            if overflowed(matrix):
                break
        lane = best.point - tables.points[lane_set, 0] if lane_set else _lowest_lane(flanks)
        trace(matrix, refiner.paths, tables, lane_set, a, b, 1 << lane)
        point = best.point
        best = _consider(refiner, lane_set, a, b, lane, best)[0]
        traced |= 1 << lane
        if best.point == point:
            break
    return best


@helper
def _lowest_lane(lanes: int) -> int:
    lane = 0
    while not lanes >> lane & 1:
        lane += 1
    return lane


@helper
def _describe(refiner: Refiner, a: Any, b: Any, best: Best, pair: Any) -> None:
    """Fill in a PAIR record, but for its two ids."""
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
    long_enough = span >= max(refiner.min_span, refiner.min_span_fraction * min(len(a), len(b)))
    pair.score, pair.variance = best.score, best.variance
    pair.distance = refiner.tables.distances[best.point]
    pair.start1, pair.end1, pair.start2, pair.end2 = start1, end1, start2, end2
    pair.columns, pair.identities, pair.gap_openings = matches + gap_residues, identities, gaps
    pair.kept = best.score >= refiner.min_score and long_enough
    pair.biased = best.score - matches * bonus < refiner.first_pass_score


@helper
def _refine(refiner: Refiner, a: Any, b: Any, pair: Any) -> int:
    """Apply the pair rule within the matrix's region."""
    matrix = refiner.matrix
    refiner.counters[_REFINED_CELLS] += fill(matrix, refiner.tables, 0, a, b)
    if overflowed(matrix):
        return OVERFLOWED
    refiner.last[0] = matrix.best[FIRST_PASS_LANE]
    if matrix.best[FIRST_PASS_LANE] < max(refiner.floor * refiner.tables.scale, 1):
        return FAILED
    best = _settle(refiner, a, b)
    if overflowed(matrix):
        return OVERFLOWED
    if best.segments == 0:
        return FAILED
    _describe(refiner, a, b, best, pair)
    refiner.last[1] = best.segments
    return PASSED


@helper
def _refine_quickly(refiner: Refiner, a: Any, b: Any, sketched: int, pair: Any) -> int:
    """Apply the pair rule within a sketch's outline, and within a wider one if that is in doubt."""
    sketch, margins = refiner.sketch, refiner.margins
    least, outcome = sketched - margins.region * sketch.scale, FAILED
    for attempt in range(2):
        outline(
            sketch,
            refiner.matrix.region,
            len(a),
            len(b),
            max(int(least), 1),
            margins.pad,
            margins.space,
        )
        outcome = _refine(refiner, a, b, pair)
        if (
            outcome != PASSED
            or pair.kept
            or pair.score < refiner.min_score - margins.near
            or attempt
        ):
            break
        refiner.counters[_REFINED_AGAIN] += 1
        first_pass = refiner.last[0] / refiner.tables.scale
        least = min(sketched, first_pass * sketch.scale) - margins.wide * sketch.scale
    return outcome


@kernel
def refine_pairs(
    refiner: Refiner, sequences: Any, first: Any, second: Any, pairs: Any, outcomes: Any
) -> int:
    """Apply the pair rule to pairs of positions, best sorted by `second`.

    Those that pass go to the front of `pairs`, and their number is returned.
    """
    (residues, offsets), sketch, counters = sequences, refiner.sketch, refiner.counters
    forward = backward = -1  # the sequences whose profiles are built
    passed = 0
    for k in range(len(first)):
        pair = pairs[passed]
        pair.first, pair.second, outcomes[k] = first[k], second[k], FAILED
        a = residues[offsets[pair.first] : offsets[pair.first + 1]]
        b = residues[offsets[pair.second] : offsets[pair.second + 1]]
        if len(a) == 0:
            continue
        if refiner.exact:
            cover_everything(refiner.matrix.region, len(a), len(b))
            outcomes[k] = _refine(refiner, a, b, pair)
        else:
            if forward != pair.second:
                set_columns(sketch, FORWARD, b)
                forward = pair.second
            score = sweep(sketch, FORWARD, a, len(b))
            counters[_SKETCH_CELLS] += len(a) * len(b)
            if score >= OVERFLOW:
                outcomes[k] = OVERFLOWED
            if not (refiner.floor - refiner.margins.sketch) * sketch.scale <= score < OVERFLOW:
                continue
            if backward != pair.second:
                set_columns(sketch, BACKWARD, b)
                backward = pair.second
            sweep(sketch, BACKWARD, a, len(b))
            outcomes[k] = _refine_quickly(refiner, a, b, score, pair)
        counters[_REFINED] += 1
        passed += outcomes[k] == PASSED
    return passed
