"""Spaced seeds, each checked by the best gapless score in a window round it.

Both sides are sorted into buckets by seed. Within a bucket, the windows of one side are turned so
that each fills one lane of a vector, and the other side's windows are scored against all lanes at
once. Whether two sequences are marked depends on them alone, not on their order or their company.
"""

from __future__ import annotations

from functools import partial
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.align.scoring import Scoring
from allkin.align.seed_index import (
    PREFETCH,
    SCALE,
    SEEDS,
    SHAPES,
    STEP,
    WINDOW,
    Buckets,
    Indexed,
    Indexer,
    Side,
    group_odds,
)
from allkin.align.sequences import Sequences
from allkin.core.jit import helper, inlined, kernel
from allkin.core.simd import (
    TABLE_BYTES,
    VECTOR_BYTES,
    add_saturating,
    aligned_copy,
    aligned_empty,
    lanes_above,
    load,
    look_up,
    maximum,
    minimum,
    pointer,
    prefetch,
    set_bits,
    splat,
    store,
    trailing_zeros,
    transpose,
    where_above,
)
from allkin.core.thread_pool import ThreadPool

WINDOW_SCORE = 52.0  # what a window must score, in points, on top of both sides' handicaps

LANES = VECTOR_BYTES
ZERO, HIGHEST = -128, 127  # a window that reaches the second passes, whatever its handicaps
ROWS = 4  # windows scored together against the lanes
QUEUE = 1024  # good windows wait to be marked together, so that their cache misses overlap
CELLS_PER_PART = 3 * 10**11  # threads share a join in parts of its seeds, about 10 ms each

_STRIDE = TABLE_BYTES // 2  # for a doubled letter: the most that an address multiplies by for free


class Marks(NamedTuple):
    bits: NDArray[np.int64]  # [query, target // 64], or the other way round if `turned`
    turned: bool
    total: int  # how many bits are set
    seed_hits: int  # how many windows were scored

    def positions(self) -> NDArray[np.int32]:
        """A row of queries and a row of targets."""
        positions = np.empty((2, self.total), np.int32)
        _list_marks(self.bits, positions)
        return positions[::-1] if self.turned else positions


class SeedFilter:
    """A `corrected` one allows for composition."""

    def __init__(
        self, scoring: Scoring, window_score: float, corrected: bool, pool: ThreadPool
    ) -> None:
        self._pool, self._window_score = pool, window_score
        self._indexer = Indexer(scoring, corrected)
        table = np.zeros((TABLE_BYTES + 1, TABLE_BYTES))
        table[:TABLE_BYTES] = 10 * np.log10(group_odds(scoring))
        self._table = aligned_copy(np.rint(table * SCALE), np.int8)

    def index(self, sequences: Sequences) -> Indexed:
        side = self._side(sequences)
        buckets = self._pool.map(partial(self._buckets, sequences, side), range(len(SHAPES)))
        plain = sequences.ids, sequences.offsets, sequences.residues
        return Indexed(*plain, self._indexer.corrected, side, buckets)

    def mark(self, queries: Sequences, targets: Sequences | None, leniency: int = 0) -> Marks:
        """With no targets the queries are joined with each other, and each pair comes once."""
        least = max(round((self._window_score - leniency) * SCALE), 1)
        groups = [queries] if targets is None else [queries, targets]
        # The larger side fills the lanes.
        turned = len(queries.residues) > len(groups[-1].residues)
        rows, lanes = (groups[-1], queries) if turned else (queries, groups[-1])
        sides = self._pool.map(self._side, groups[:: -1 if turned else 1])
        marks, hits = np.zeros((len(rows), -(-len(lanes) // 64)), np.int64), 0
        for shape in range(len(SHAPES)):
            few = many = self._buckets(rows, sides[0], shape)
            if targets is not None:
                many = self._buckets(lanes, sides[-1], shape, few)
            hits += self._join((sides[0], few), (sides[-1], many), targets is None, least, marks)
        if targets is None:
            own = np.arange(len(queries))
            marks[own, own >> 6] &= ~(1 << (own & 63))
        return Marks(marks, turned, int(np.bitwise_count(marks.view(np.uint64)).sum()), hits)

    def _side(self, sequences: Sequences) -> Side:
        if isinstance(sequences, Indexed) and sequences.corrected == self._indexer.corrected:
            return sequences.side
        return self._indexer.lay_out(sequences)

    def _buckets(
        self, sequences: Sequences, side: Side, shape: int, among: Buckets | None = None
    ) -> Buckets:
        if isinstance(sequences, Indexed) and side is sequences.side:
            return sequences.buckets[shape]
        return self._indexer.sort(side, SHAPES[shape], among)

    def _join(self, rows: Any, lanes: Any, within: bool, least: int, marks: Any) -> int:
        def join(seeds: tuple[int, int]) -> int:
            turned = aligned_empty((WINDOW + ROWS + 1) * LANES + ROWS * WINDOW, np.int8)
            return _join(rows, lanes, within, seeds, self._table, least, turned, marks)

        parts = 1 + len(rows[0].letters) * len(lanes[0].letters) // CELLS_PER_PART
        borders = np.linspace(0, SEEDS, parts + 1, dtype=np.int64)
        return sum(self._pool.map(join, list(pairwise(borders.tolist()))))


@helper
def _extend(run: Any, table: Any, letters: Any, column: int, left: Any, right: Any) -> Any:
    """A gapless run's score two columns on."""
    run = add_saturating(run, look_up(table, letters[column] * _STRIDE, left))
    return add_saturating(run, look_up(table, letters[column + 1] * _STRIDE, right))


@helper
def _doubled(letters: Any, start: int, target: Any) -> Any:
    """A window's letters times two, with all those that score 0 as one."""
    own, zero = load(letters, start, WINDOW), splat(np.int8(0), WINDOW)
    own = where_above(zero, own, splat(np.int8(TABLE_BYTES), WINDOW), own)
    store(target, 0, own + own)
    return target


@inlined
def _score_windows(table: Any, letters: Any, starts: Any, turned: Any, tops: Any) -> Any:
    """Set `tops[row, lane]` to the best run's score, for ROWS windows, and return their best."""
    room = pointer(tops, (ROWS + 1) * LANES)
    letters0 = _doubled(letters, starts[0], room)
    letters1 = _doubled(letters, starts[1], pointer(room, WINDOW))
    letters2 = _doubled(letters, starts[2], pointer(room, 2 * WINDOW))
    letters3 = _doubled(letters, starts[3], pointer(room, 3 * WINDOW))
    run0 = run1 = run2 = run3 = top0 = top1 = top2 = top3 = splat(np.int8(ZERO), LANES)
    for column in range(0, WINDOW, 2):
        left, right = load(turned, column * LANES, LANES), load(turned, (column + 1) * LANES, LANES)
        run0 = _extend(run0, table, letters0, column, left, right)
        run1 = _extend(run1, table, letters1, column, left, right)
        run2 = _extend(run2, table, letters2, column, left, right)
        run3 = _extend(run3, table, letters3, column, left, right)
        top0, top1 = maximum(top0, run0), maximum(top1, run1)
        top2, top3 = maximum(top2, run2), maximum(top3, run3)
    for row, top in enumerate((top0, top1, top2, top3)):
        store(tops, row * LANES, top)
    return maximum(maximum(top0, top1), maximum(top2, top3))


@helper
def _lowest_bits(count: int) -> int:
    return -1 if count >= 64 else (1 << max(count, 0)) - 1


@helper
def _step_of(window: int) -> np.uint32:
    """The middle of a window lies in its seed, so in its sequence."""
    return np.uint32(window + WINDOW // 2) // np.uint32(STEP)


@helper
def _mark(queries: Side, targets: Side, queue: Any, count: int, marks: Any) -> None:
    """`queue` holds a query's window and a target's window by turns."""
    fresh = 0
    for k in range(count):
        entry = pointer(queue, 2 * k)
        query, target = queries.owners[_step_of(entry[0])], targets.owners[_step_of(entry[1])]
        word = pointer(marks, query * marks.shape[1])[target >> 6]
        pointer(queue, 2 * fresh)[0], pointer(queue, 2 * fresh)[1] = query, target
        fresh += 1 & ~(word >> (target & 63))
    for k in range(fresh):
        query, target = queue[2 * k], queue[2 * k + 1]
        set_bits(pointer(marks, query * marks.shape[1] + (target >> 6)), 1 << (target & 63))


@helper
def _prefetch_windows(side: Side, windows: Any, start: int, stop: int) -> None:
    for entry in range(start + PREFETCH, stop + PREFETCH):
        prefetch(side.letters, windows[entry])
        prefetch(side.letters, windows[entry] + WINDOW - 1)


@kernel
def _join(
    query: Any,
    target: Any,
    within: bool,
    seeds: Any,
    table: Any,
    least: int,
    turned: Any,
    marks: Any,
) -> int:
    """Set bit `target` of row `query` in `marks` for each window that scores enough."""
    (queries, query_buckets), (targets, target_buckets) = query, target
    rows, lanes = pointer(query_buckets.windows, 0), pointer(target_buckets.windows, 0)
    row_letters, lane_letters = queries.letters.view(np.int8), targets.letters.view(np.int8)
    tops, handicaps = pointer(turned, WINDOW * LANES), pointer(turned, (WINDOW + ROWS) * LANES)
    usual, highest = splat(np.int8(least - 1 + ZERO), LANES), splat(np.int8(HIGHEST - 1), LANES)
    queue, queued, hits = np.empty(2 * (QUEUE + ROWS * LANES), np.int32), 0, 0
    for seed in range(seeds[0], seeds[1]):
        top, bottom = query_buckets.starts[seed], query_buckets.starts[seed + 1]
        left, right = target_buckets.starts[seed], target_buckets.starts[seed + 1]
        if top == bottom:
            continue
        size = int(bottom - top)
        hits += size * (size - 1) // 2 if within else size * (right - left)
        _prefetch_windows(queries, rows, top, bottom)
        if not within:
            _prefetch_windows(targets, lanes, left, right)
        for block in range(left, right, LANES):
            first_row = block + 1 if within else top
            if first_row >= bottom:
                break
            for column in range(0, WINDOW, TABLE_BYTES):
                source = pointer(lane_letters, column)
                transpose(source, pointer(lanes, block), pointer(turned, column * LANES))
            for lane in range(min(right - block, LANES)):
                handicaps[lane] = targets.handicaps[_step_of(lanes[block + lane])]
            bars = minimum(add_saturating(usual, load(handicaps, 0, LANES)), highest)
            used = _lowest_bits(right - block)
            for group in range(first_row, bottom, ROWS):
                best = _score_windows(table, row_letters, pointer(rows, group), turned, tops)
                if not lanes_above(best, bars) & used:
                    continue
                for row in range(group, min(group + ROWS, bottom)):
                    own = splat(queries.handicaps[_step_of(rows[row])], LANES)
                    bar = minimum(add_saturating(bars, own), highest)
                    mask = lanes_above(load(tops, (row - group) * LANES, LANES), bar)
                    mask &= _lowest_bits((row if within else right) - block)
                    while mask:
                        lane, mask = trailing_zeros(mask), mask & mask - 1
                        entry = pointer(queue, 2 * queued)
                        entry[0], entry[1] = rows[row], lanes[block + lane]
                        queued += 1
                if queued > QUEUE:
                    _mark(queries, targets, queue, queued, marks)
                    queued = 0
    _mark(queries, targets, queue, queued, marks)
    return hits


@kernel
def _list_marks(marks: Any, positions: Any) -> None:
    count = 0
    for row in range(marks.shape[0]):
        for word in range(marks.shape[1]):
            bits = marks[row, word]
            while bits:
                positions[0, count], positions[1, count] = row, 64 * word + trailing_zeros(bits)
                bits, count = bits & bits - 1, count + 1
