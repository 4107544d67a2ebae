"""What follows from a fixed path: its most likely distance, and the variance.

A path is an array of gapless segments (row, column, length), last first. Sums run in a fixed order
in float64, so the values are the same on every CPU.
"""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.align.scoring import GAP_EXTENSION, GAP_OPENING_SLOPE, LETTERS
from allkin.align.tables import GAP_KIND, KINDS, LANES, NEIGHBOURS, ScoreTables, lane_set_of
from allkin.core.jit import helper
from allkin.core.simd import convert, load, pointer, splat, store

_NATS_PER_POINT = math.log(10) / 10
_STENCIL = 2 * NEIGHBOURS + 1


class PathSummary(NamedTuple):
    """Working memory, and the description of the path that `estimate` saw last."""

    lane_scores: NDArray[np.int32]  # [lane]: its integer score in the lane set it was traced in
    counts: NDArray[np.int32]  # [kind]
    present: NDArray[np.int32]  # the kinds whose counts are not 0
    curve: NDArray[np.float64]  # [lane]: its score in the window round its best grid point
    differences: NDArray[np.float64]

    @classmethod
    def allocate(cls) -> PathSummary:
        return cls(
            np.empty(LANES, np.int32),
            np.empty(KINDS, np.int32),
            np.empty(KINDS, np.int32),
            np.empty(LANES),
            np.empty(_STENCIL),
        )


@helper
def gaps_of(path: Any) -> tuple[int, int]:
    """The number of gaps, and of residues in them."""
    gaps = residues = 0
    for k in range(1, len(path)):
        for side in range(2):
            skipped = path[k - 1, side] - path[k, side] - path[k, 2]
            gaps, residues = gaps + (skipped > 0), residues + skipped
    return gaps, residues


@helper
def _count(work: PathSummary, tables: ScoreTables, lane_set: int, a: Any, b: Any, path: Any) -> int:
    """Set `counts` and `lane_scores`, and return the number of gap extensions."""
    counts, kinds = pointer(work.counts, 0), pointer(tables.kinds, 0)
    gains = pointer(tables.scores, lane_set * LETTERS * LETTERS * LANES)
    for kind in range(KINDS):
        counts[kind] = 0
    gaps, gap_residues = gaps_of(path)
    counts[GAP_KIND], extensions = gaps, gap_residues - gaps
    openings = convert(load(tables.openings, lane_set * LANES, LANES), np.int32)
    total = splat(np.int32(gaps), LANES) * openings
    total = total + splat(np.int32(extensions * tables.extension), LANES)
    for k in range(len(path)):
        first, second = pointer(a, path[k, 0] - 1), pointer(b, path[k, 1] - 1)
        for step in range(path[k, 2]):
            letters = first[step] * LETTERS + second[step]
            counts[kinds[letters]] += 1
            total = total + convert(load(gains, letters * LANES, LANES), np.int32)
    store(work.lane_scores, 0, total)
    return extensions


@helper
def _first_maximum(values: Any) -> int:
    top = 0
    for lane in range(1, LANES):
        top = lane if values[lane] > values[top] else top
    return top


@helper
def _guess_point(scores: Any, tables: ScoreTables, lane_set: int) -> int:
    """Fit `p * log(d) - q * d` through the best three lanes. It peaks at a multiple of p / q."""
    lane = min(max(_first_maximum(scores), 1), LANES - 2)
    below, point, above = (
        tables.points[lane_set, lane - 1],
        tables.points[lane_set, lane],
        tables.points[lane_set, lane + 1],
    )
    d, log = tables.distances, tables.gap_openings  # the latter is linear in log(d)
    rise, fall = float(scores[lane] - scores[lane - 1]), float(scores[lane + 1] - scores[lane])
    p = fall * (d[point] - d[below]) - rise * (d[above] - d[point])
    q = fall * (log[point] - log[below]) - rise * (log[above] - log[point])
    if not q < 0:
        return point
    peak = p / q * GAP_OPENING_SLOPE / math.log(10)
    point, step = 0, 1024
    while step:
        point += step * (d[min(point + step, len(d) - 1)] <= peak)
        step >>= 1
    return min(point, len(d) - 1)


@helper
def estimate(
    work: PathSummary, tables: ScoreTables, lane_set: int, a: Any, b: Any, path: Any
) -> tuple[int, float]:
    """Darwin's EstimatePam: the grid point that scores the path best, and that score."""
    extensions = _count(work, tables, lane_set, a, b, path)
    counts, present, kinds = pointer(work.counts, 0), pointer(work.present, 0), 0
    for kind in range(KINDS - 1):
        present[kinds] = kind
        kinds += counts[kind] != 0
    present[kinds] = KINDS - 1  # it scores 0, and makes their number even
    point, window = _guess_point(work.lane_scores, tables, lane_set), -1
    while window != lane_set_of(point):
        window = lane_set_of(point)
        scores = pointer(tables.kind_scores, window * KINDS * LANES)
        even, odd = splat(extensions * GAP_EXTENSION, LANES), splat(0.0, LANES)
        for k in range(0, kinds, 2):
            one, other = present[k], present[k + 1]
            even += splat(float(counts[one]), LANES) * load(scores, one * LANES, LANES)
            odd += splat(float(counts[other]), LANES) * load(scores, other * LANES, LANES)
        store(work.curve, 0, even + odd)
        point = tables.points[window, _first_maximum(work.curve)]
    return point, work.curve[point - tables.points[window, 0]]


@helper
def _variance_near_zero(work: PathSummary, tables: ScoreTables) -> float:
    """Darwin's series, for a path whose likelihood peaks at the shortest distance."""
    order, linear, square = GAP_OPENING_SLOPE / 10 * work.counts[GAP_KIND], 0.0, 0.0
    for kind in range(GAP_KIND):
        order += work.counts[kind] * tables.series[0, kind]
        linear += work.counts[kind] * tables.series[1, kind]
        square += work.counts[kind] * tables.series[2, kind]
    linear *= linear
    t = (order + 1) * (order + 2) * square + 2 * linear
    quartic = (((order + 8) * order + 23) * order + 28) * order + 12
    top = 4 * linear * (linear + (order + 2) * (order + 4) * square) + quartic * square * square
    return (order + 1) * top / (linear * t * t)


@helper
def _curvature(work: PathSummary, tables: ScoreTables, point: int) -> float:
    """The score's second derivative at its peak, from the quartic through five grid points."""
    window_start = tables.points[lane_set_of(point), 0]
    lane = min(max(point - window_start - NEIGHBOURS, 0), LANES - _STENCIL)
    nodes, differences = pointer(tables.distances, window_start + lane), work.differences
    for k in range(_STENCIL):
        differences[k] = work.curve[lane + k]
    for order in range(1, _STENCIL):
        for k in range(_STENCIL - 1, order - 1, -1):
            differences[k] = (differences[k] - differences[k - 1]) / (nodes[k] - nodes[k - order])
    peak, curvature = tables.distances[point], 0.0
    for _ in range(3):  # Newton's method
        value, slope, curvature = 0.0, 0.0, 0.0
        for k in range(_STENCIL - 1, -1, -1):
            curvature = curvature * (peak - nodes[k]) + 2 * slope
            slope = slope * (peak - nodes[k]) + value
            value = value * (peak - nodes[k]) + differences[k]
        peak = min(max(peak - slope / curvature, nodes[0]), nodes[_STENCIL - 1])
    return curvature


@helper
def variance(work: PathSummary, tables: ScoreTables, point: int) -> float:
    """The variance of the distance that `estimate` returned last."""
    if point == 0:
        value = _variance_near_zero(work, tables)
    else:
        value = -1 / (_NATS_PER_POINT * _curvature(work, tables, point))
    return value if 0 < value < math.inf else tables.distances[point] * tables.distances[point]
