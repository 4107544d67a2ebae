"""Sequences laid out for the seed search, and their positions sorted by seed.

Where biased pairs are not wanted, composition counts from here on. The letter that makes up a run
scores 0, and a seed needs two letters that are in no run. A window whose composition alone would
score well has a handicap.
"""

from __future__ import annotations

from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.align.scoring import FIRST_PASS_POINT, Scoring, frequencies
from allkin.align.sequences import ALPHABET, UNKNOWN, Sequences
from allkin.core.arrays import offsets_of
from allkin.core.jit import kernel
from allkin.core.simd import (
    TABLE_BYTES,
    VECTOR_BYTES,
    aligned_copy,
    load,
    look_up,
    pointer,
    splat,
    store,
    where_above,
    where_equal,
)

# Windows are scored between 16 groups of letters, the most that one byte shuffle can look up.
WINDOW_GROUPS = "A C D E FY G H IV KR LM N P Q S T W"
SEED_GROUPS = "A C D E FYW G H ILMV KR N P Q ST"
SEED_LETTERS = len(SEED_GROUPS.split())
SHAPES = ((0, 1, 3, 6, 7), (0, 2, 3, 4, 9), (0, 1, 4, 8, 10))
SEEDS = SEED_LETTERS ** len(SHAPES[0])
WINDOW = 64
SCALE = 3.0  # integer scores per point

# Long sequences bring more chance hits and cost more to align, so their windows have a handicap of
# LENGTH_POINTS for every doubling of the length past SHORT, up to five.
LENGTH_POINTS, SHORT = 1.4, 128
# A letter is in a run if it is most of those within RUN_REACH of it.
RUN_REACH = 10
# Where any two columns near a window have mean odds above USUAL_ODDS, its handicap grows by
# BIAS_POINTS for each unit more.
USUAL_ODDS, BIAS_POINTS = 1.05, 70.0

PAD = WINDOW // 2  # blanks between sequences, so that no window reaches a neighbour
STEP = 16  # sequences start at multiples of this, and so many positions share a handicap
IN_RUN = 128  # added to a group. Like BLANK, which is X or padding, it then scores 0.
BLANK = IN_RUN + TABLE_BYTES
PREFETCH = 48  # the entries that the join looks ahead

_HANDICAP_LENGTHS = np.rint(SHORT * 2 ** np.arange(0, 5, 1 / (LENGTH_POINTS * SCALE)))
_NEAR_STEPS = 2  # on either side of a step, for its composition
_ODDS_UNIT = 16
_SUMS = 2 * TABLE_BYTES
_MOST_BIAS = 100  # with the length's handicap, as much as a byte holds
_SPOILT = 4  # a seed is left out if its letters' faults add up to this


class Side(NamedTuple):
    """Sequences laid out for the join."""

    letters: NDArray[np.uint8]  # window groups, with at least PAD blanks round each sequence
    owners: NDArray[np.int32]  # [position // STEP]: the sequence that has residues there
    handicaps: NDArray[np.int8]  # [position // STEP]: of the windows whose middle is there


class Buckets(NamedTuple):
    starts: NDArray[np.int32]  # [seed]
    windows: NDArray[np.int32]  # the position at which each one starts, ascending in a bucket


@dataclass(frozen=True, eq=False)
class Indexed(Sequences):
    """Sequences that keep their seed index from one search to the next."""

    corrected: bool | None  # for composition; None if it has no seeds
    side: Side
    buckets: list[Buckets]  # [shape]

    @classmethod
    def without_seeds(cls, sequences: Sequences) -> Indexed:
        """For the exact search, which uses none."""
        side = Side(np.empty(0, np.uint8), np.empty(0, np.int32), np.empty(0, np.int8))
        return cls(sequences.ids, sequences.offsets, sequences.residues, None, side, [])

    @property
    def nbytes(self) -> int:
        return sum(array.nbytes for arrays in (self.side, *self.buckets) for array in arrays)


def _group_numbers(groups: str) -> NDArray[np.uint8]:
    """For each residue, the group that holds it."""
    numbers = np.full(len(ALPHABET), BLANK, np.uint8)
    for number, group in enumerate(groups.split()):
        numbers[[ALPHABET.index(letter) for letter in group.encode()]] = number
    return numbers


GROUPS = _group_numbers(WINDOW_GROUPS)


def group_odds(scoring: Scoring) -> NDArray[np.float64]:
    """Two window groups have the mean odds of their letters."""
    weights = (GROUPS[:UNKNOWN] == np.arange(TABLE_BYTES)[:, None]) * frequencies()
    weights /= weights.sum(axis=1, keepdims=True)
    return weights @ 10 ** (scoring.matrices[FIRST_PASS_POINT, :UNKNOWN, :UNKNOWN] / 10) @ weights.T


class Indexer:
    def __init__(self, scoring: Scoring, corrected: bool) -> None:
        self.corrected = corrected
        self._seed_groups = np.empty(TABLE_BYTES, np.int8)  # of each window group
        self._seed_groups[GROUPS[:UNKNOWN]] = _group_numbers(SEED_GROUPS)[:UNKNOWN]
        # [window group]: by how much its odds against each group exceed 1, and then which it is
        excess = np.zeros((BLANK + 1, 2 * TABLE_BYTES))
        excess[:TABLE_BYTES, :TABLE_BYTES] = np.rint((group_odds(scoring) - 1) * _ODDS_UNIT)
        excess[:TABLE_BYTES, TABLE_BYTES:] = np.eye(TABLE_BYTES)
        self._excess = aligned_copy(excess, np.int32)

    def lay_out(self, sequences: Sequences) -> Side:
        room = -(-sequences.lengths // STEP) * STEP + PAD
        starts = offsets_of(room) + PAD
        size = ((starts[-1] + PAD) // VECTOR_BYTES + 2) * VECTOR_BYTES
        side = Side(
            np.full(size, BLANK, np.uint8),
            np.zeros(size // STEP, np.int32),
            np.zeros(size // STEP, np.int8),
        )
        handicaps = _HANDICAP_LENGTHS.searchsorted(sequences.lengths)
        _place(sequences.residues, sequences.offsets, starts, handicaps, GROUPS, side)
        if self.corrected:
            _mark_runs(side.letters.view(np.int8), side.letters.view(np.int8).copy())
            _add_bias(side, self._excess, USUAL_ODDS, BIAS_POINTS * SCALE)
        return side

    def sort(self, side: Side, shape: tuple[int, ...], among: Buckets | None = None) -> Buckets:
        """`among` leaves out the seeds that those buckets lack."""
        wanted = np.ones(SEEDS + 1, np.bool_)
        wanted[:-1], wanted[-1] = True if among is None else np.diff(among.starts) > 0, False
        return Buckets(
            *_sort(_reduced(side.letters.view(np.int8), self._seed_groups), shape, wanted)
        )


@kernel
def _place(
    residues: Any, offsets: Any, starts: Any, handicaps: Any, groups: Any, side: Side
) -> None:
    for sequence in range(len(offsets) - 1):
        start, length = starts[sequence], offsets[sequence + 1] - offsets[sequence]
        source, target = pointer(residues, offsets[sequence]), pointer(side.letters, start)
        for at in range(length):
            target[at] = groups[source[at]]
        for step in range(start // STEP, (start + length + STEP - 1) // STEP):
            side.owners[step], side.handicaps[step] = sequence, handicaps[sequence]


@kernel
def _mark_runs(letters: Any, plain: Any) -> None:
    """Both hold the same letters, as signed bytes."""
    zero, one = splat(np.int8(0), VECTOR_BYTES), splat(np.int8(1), VECTOR_BYTES)
    most, mark = splat(np.int8(RUN_REACH), VECTOR_BYTES), splat(np.int8(-IN_RUN), VECTOR_BYTES)
    for start in range(PAD, len(letters) - PAD - VECTOR_BYTES, VECTOR_BYTES):
        own, same = load(plain, start, VECTOR_BYTES), zero
        for at in range(start - RUN_REACH, start + RUN_REACH + 1):
            same = where_equal(load(plain, at, VECTOR_BYTES), own, same + one, same)
        marked = where_above(zero, own, own, own + mark)
        store(letters, start, where_above(same, most, marked, own))


@kernel
def _add_bias(side: Side, excess: Any, usual: float, slope: float) -> None:
    near, width = 2 * _NEAR_STEPS + 1, 2 * TABLE_BYTES
    couples = near * STEP * (near * STEP - 1) * _ODDS_UNIT
    latest, own_excess = np.zeros(near * width, np.int32), np.diag(excess).copy()
    sums, slot, halves = splat(np.int32(0), _SUMS), 0, np.empty(width, np.int32)
    for step in range(len(side.handicaps)):
        added, letters = splat(np.int32(0), _SUMS), pointer(side.letters, step * STEP)
        for at in range(STEP):
            added += load(excess, letters[at] * width, _SUMS)
        sums += added - load(latest, slot * width, _SUMS)
        store(latest, slot * width, added)
        store(halves, 0, sums)
        slot, total = (slot + 1) * (slot + 1 < near), 0
        for group in range(TABLE_BYTES):
            total += (halves[group] - own_excess[group]) * halves[TABLE_BYTES + group]
        handicap = int(max(1 + total / couples - usual, 0) * slope)
        if step >= _NEAR_STEPS:
            side.handicaps[step - _NEAR_STEPS] += min(handicap, _MOST_BIAS)


@kernel
def _reduced(letters: Any, seed_groups: Any) -> Any:
    """Each letter's seed group, plus 16 times its faults. Both arrays hold signed bytes."""
    reduced, zero = np.empty(len(letters), np.int8), splat(np.int8(0), VECTOR_BYTES)
    mark, fault = splat(np.int8(-IN_RUN), VECTOR_BYTES), splat(np.int8(16), VECTOR_BYTES)
    last_in_run = splat(np.int8(TABLE_BYTES - 1 - IN_RUN), VECTOR_BYTES)
    spoilt = splat(np.int8(16 * _SPOILT), VECTOR_BYTES)
    for start in range(0, len(letters), VECTOR_BYTES):
        own = load(letters, start, VECTOR_BYTES)
        in_run = look_up(seed_groups, 0, own - mark) + fault
        other = where_above(own, last_in_run, spoilt, in_run)
        store(reduced, start, where_above(zero, own, other, look_up(seed_groups, 0, own)))
    return reduced.view(np.uint8)


@kernel
def _sort(reduced: Any, shape: Any, wanted: Any) -> tuple[Any, Any]:
    """Counting sort of the positions that have a wanted seed."""
    count = len(reduced) - PAD
    keys = np.empty(count, np.uint32)
    for position in range(count):
        key = faults = np.uint32(0)
        for offset in shape:
            group = pointer(reduced, offset)[position]
            key = np.uint32(key * np.uint32(SEED_LETTERS) + (group & np.uint8(15)))
            faults = np.uint32(faults + (group >> np.uint8(4)))
        keys[position] = key if faults < _SPOILT else np.uint32(SEEDS)
    positions, kept = np.empty(count, np.int32), 0
    for position in range(count):
        key = keys[position]
        pointer(keys, 0)[kept], pointer(positions, 0)[kept] = key, position
        kept += wanted[key]
    starts = np.zeros(SEEDS + 2, np.int32)
    counts, cursors = pointer(starts, 2), pointer(starts, 1)
    for key in keys[:kept]:
        counts[key] += 1
    for seed in range(SEEDS):
        counts[seed] += cursors[seed]
    windows = np.zeros(kept + VECTOR_BYTES + PREFETCH, np.int32)
    places, lead = pointer(windows, 0), (WINDOW - shape[-1]) // 2
    for entry in range(kept):
        key = keys[entry]
        places[cursors[key]] = positions[entry] - lead
        cursors[key] += 1
    return starts[: SEEDS + 1], windows
