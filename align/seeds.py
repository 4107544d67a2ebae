"""Spaced seeds, each checked by the best gapless score in a window round it.

Both sides are sorted into buckets by seed. Within a bucket, the windows of one side are turned so
that each fills one lane of a vector, and the other side's windows are scored against all lanes at
once. Whether two sequences are marked depends on them alone, not on their order or their company.
"""

from __future__ import annotations

from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.align.scoring import FIRST_PASS_POINT, Scoring, frequencies
from allkin.align.sequences import ALPHABET, UNKNOWN, Sequences
from allkin.core.jit import helper, kernel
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
    pointer,
    prefetch,
    set_bits,
    splat,
    store,
    trailing_zeros,
    transpose,
)
from allkin.core.thread_pool import ThreadPool

# Windows are scored between 16 groups of letters, the most that one byte shuffle can look up.
WINDOW_GROUPS = "A C D E FY G H IV KR LM N P Q S T W"
SEED_GROUPS = "A C D E FYW G H ILMV KR N P Q ST"
SEED_LETTERS = len(SEED_GROUPS.split())
SHAPES = ((0, 1, 3, 6, 7), (0, 2, 3, 4, 9), (0, 1, 4, 8, 10))
WINDOW = 64
# What a window must score, in points. Long sequences bring more chance hits and cost more to
# align, so each of the two adds HANDICAP for every doubling of its length past SHORT.
WINDOW_SCORE = 53.5
HANDICAP = 1.6
SHORT = 128
SCALE = 3.0

LANES = VECTOR_BYTES
PAD = WINDOW // 2  # blanks between sequences, so that no window reaches a neighbour
BLANK = 128  # X or padding. It scores 0 and is in no seed.
ZERO = -128
ROWS = 4  # windows scored together against the lanes
QUEUE = 1024  # good windows wait to be marked together, so that their cache misses overlap
PREFETCH = 48  # entries ahead
CELLS_PER_PART = 3 * 10**11  # threads share a join in parts of its seeds, about 10 ms each

# The lengths past which a handicap grows by one integer unit. It stops at five doublings.
_HANDICAP_LENGTHS = np.rint(SHORT * 2 ** np.arange(0, 5, 1 / (HANDICAP * SCALE)))


class Side(NamedTuple):
    """Sequences laid out for the join."""

    letters: NDArray[np.uint8]  # window groups, with PAD blanks before each sequence
    owners: NDArray[np.int32]  # [position // PAD]: the sequence that has residues there
    handicaps: NDArray[np.int64]  # [sequence]


class Buckets(NamedTuple):
    starts: NDArray[np.int32]  # [seed]
    windows: NDArray[np.int32]  # the position at which each one starts, ascending in a bucket


class Marks(NamedTuple):
    bits: NDArray[np.int64]  # [query, target // 64]
    total: int  # how many bits are set
    seed_hits: int  # how many windows were scored

    def positions(self) -> NDArray[np.int32]:
        """A row of queries and a row of targets."""
        positions = np.empty((2, self.total), np.int32)
        _list_marks(self.bits, positions)
        return positions


def _group_numbers(groups: str) -> NDArray[np.uint8]:
    """For each residue, the group that holds it."""
    numbers = np.full(len(ALPHABET), BLANK, np.uint8)
    for number, group in enumerate(groups.split()):
        numbers[[ALPHABET.index(letter) for letter in group.encode()]] = number
    return numbers


class SeedFilter:
    def __init__(self, scoring: Scoring, window_score: float, pool: ThreadPool) -> None:
        self._pool = pool
        self._groups = groups = _group_numbers(WINDOW_GROUPS)
        self._seed_groups = np.full(BLANK + 1, BLANK, np.uint8)
        self._seed_groups[groups] = _group_numbers(SEED_GROUPS)
        # Two groups score the mean odds of their letters.
        weights = (groups[:UNKNOWN] == np.arange(TABLE_BYTES)[:, None]) * frequencies()
        weights /= weights.sum(axis=1, keepdims=True)
        odds = 10 ** (scoring.matrices[FIRST_PASS_POINT, :UNKNOWN, :UNKNOWN] / 10)
        table = np.zeros((BLANK + 1, TABLE_BYTES))
        table[:TABLE_BYTES] = 10 * np.log10(weights @ odds @ weights.T)
        self._table = aligned_copy(np.rint(table * SCALE), np.int8)
        self._window_score = window_score

    def mark(self, queries: Sequences, targets: Sequences | None, leniency: int = 0) -> Marks:
        """With no targets the queries are joined with each other, and each pair comes once."""
        least = max(round((self._window_score - leniency) * SCALE), 1)
        groups = [queries] if targets is None else [queries, targets]
        sides = [self._lay_out(sequences) for sequences in groups]
        marks = np.zeros((len(queries), -(-len(groups[-1]) // 64)), np.int64)
        hits = sum(self._mark_shape(sides, np.array(shape), least, marks) for shape in SHAPES)
        if targets is None:
            own = np.arange(len(queries))
            marks[own, own >> 6] &= ~(1 << (own & 63))
        return Marks(marks, int(np.bitwise_count(marks.view(np.uint64)).sum()), hits)

    def _mark_shape(self, sides: list[Side], shape: Any, least: int, marks: Any) -> int:
        def index(side: Side) -> tuple[Side, Buckets]:
            return side, Buckets(*_index(side.letters, self._seed_groups, SEED_LETTERS, shape))

        def join(seeds: tuple[int, int]) -> int:
            turned = aligned_empty((WINDOW + ROWS) * LANES, np.int8)
            query, target, within = indexed[0], indexed[-1], len(sides) == 1
            return _join(query, target, within, seeds, self._table, least, turned, marks)

        indexed = self._pool.map(index, sides)
        parts = 1 + len(sides[0].letters) * len(sides[-1].letters) // CELLS_PER_PART
        borders = np.linspace(0, SEED_LETTERS ** len(shape), parts + 1, dtype=np.int64)
        return sum(self._pool.map(join, list(pairwise(borders.tolist()))))

    def _lay_out(self, sequences: Sequences) -> Side:
        size = len(sequences.residues) + PAD * (len(sequences) + 2)
        handicaps = _HANDICAP_LENGTHS.searchsorted(sequences.lengths)
        side = Side(np.full(size, BLANK, np.uint8), np.empty(size // PAD + 1, np.int32), handicaps)
        _place(sequences.residues, sequences.offsets, self._groups, side)
        return side


@kernel
def _place(residues: Any, offsets: Any, groups: Any, side: Side) -> None:
    for sequence in range(len(offsets) - 1):
        start, length = (
            offsets[sequence] + PAD * (sequence + 1),
            offsets[sequence + 1] - offsets[sequence],
        )
        source, target = pointer(residues, offsets[sequence]), pointer(side.letters, start)
        for step in range(length):
            target[step] = groups[source[step]]
        for block in range(start // PAD, (start + length - 1) // PAD + 1):
            side.owners[block] = sequence


@kernel
def _index(letters: Any, seed_groups: Any, base: int, shape: Any) -> tuple[Any, Any]:
    """Counting sort of the positions by seed. Those with none go to one last bucket."""
    count, seeds = len(letters) - PAD, base ** len(shape)
    reduced, keys = np.empty(len(letters), np.uint8), np.zeros(count, np.uint32)
    for position in range(len(letters)):
        reduced[position] = seed_groups[letters[position]]
    for offset in shape:
        shifted = pointer(reduced, offset)
        for position in range(count):
            key = np.uint32(keys[position] * np.uint32(base) + shifted[position])
            keys[position] = seeds if shifted[position] == BLANK else min(key, np.uint32(seeds))
    starts = np.zeros(seeds + 3, np.int32)
    counts, cursors = pointer(starts, 2), pointer(starts, 1)
    for key in keys:
        counts[key] += 1
    for seed in range(seeds):
        counts[seed] += cursors[seed]
    windows = np.zeros(count + LANES + PREFETCH, np.int32)
    places, lead = pointer(windows, 0), (WINDOW - shape[-1]) // 2
    for position in range(count):
        key = keys[position]
        places[cursors[key]] = max(position - lead, 0)
        cursors[key] += 1
    return starts[: seeds + 1], windows


@helper
def _extend(run: Any, table: Any, letters: Any, column: int, left: Any, right: Any) -> Any:
    """A gapless run's score two columns on."""
    run = add_saturating(run, look_up(table, letters[column] * TABLE_BYTES, left))
    return add_saturating(run, look_up(table, letters[column + 1] * TABLE_BYTES, right))


@helper
def _score_windows(table: Any, letters: Any, starts: Any, turned: Any, tops: Any) -> None:
    """Set `tops[row, lane]` to the best run's score, for ROWS windows."""
    letters0, letters1 = pointer(letters, starts[0]), pointer(letters, starts[1])
    letters2, letters3 = pointer(letters, starts[2]), pointer(letters, starts[3])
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


@helper
def _lowest_bits(count: int) -> int:
    return -1 if count >= 64 else (1 << max(count, 0)) - 1


@helper
def _owner(side: Side, window: int) -> int:
    """The middle of a window lies in its seed, so in its sequence."""
    return side.owners[np.uint32(window + WINDOW // 2) // np.uint32(PAD)]


@helper
def _mark(queries: Side, targets: Side, queue: Any, count: int, least: int, marks: Any) -> None:
    """`queue` holds triples of a query's window, a target's window and their score."""
    fresh = 0
    for k in range(count):
        entry = pointer(queue, 3 * k)
        query, target = _owner(queries, entry[0]), _owner(targets, entry[1])
        good = entry[2] - ZERO >= least + queries.handicaps[query] + targets.handicaps[target]
        word = pointer(marks, query * marks.shape[1])[target >> 6]
        pointer(queue, 2 * fresh)[0], pointer(queue, 2 * fresh)[1] = query, target
        fresh += good & ~(word >> (target & 63))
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
    lane_letters = targets.letters.view(np.int8)
    tops, bar = pointer(turned, WINDOW * LANES), splat(np.int8(least - 1 + ZERO), LANES)
    queue, queued, hits = np.empty(3 * (QUEUE + ROWS * LANES), np.int32), 0, 0
    for seed in range(seeds[0], seeds[1]):
        top, bottom = query_buckets.starts[seed], query_buckets.starts[seed + 1]
        left, right = target_buckets.starts[seed], target_buckets.starts[seed + 1]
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
            for group in range(first_row, bottom, ROWS):
                _score_windows(table, queries.letters, pointer(rows, group), turned, tops)
                for row in range(group, min(group + ROWS, bottom)):
                    width = min((row if within else right) - block, LANES)
                    hits += width
                    scores = pointer(tops, (row - group) * LANES)
                    mask = lanes_above(load(scores, 0, LANES), bar) & _lowest_bits(width)
                    while mask:
                        lane, mask = trailing_zeros(mask), mask & mask - 1
                        entry = pointer(queue, 3 * queued)
                        entry[0], entry[1], entry[2] = rows[row], lanes[block + lane], scores[lane]
                        queued += 1
                if queued > QUEUE:
                    _mark(queries, targets, queue, queued, least, marks)
                    queued = 0
    _mark(queries, targets, queue, queued, least, marks)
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
