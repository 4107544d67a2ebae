"""Listing the sequences that lie two links away: through a shared cluster or a shared homolog."""

from __future__ import annotations

from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.core.adjacency import Adjacency
from allkin.core.jit import helper, kernel
from allkin.core.simd import trailing_zeros
from allkin.master.bitmaps import Bitmap, Ids, Sets, add_bits

PAIR_CELLS = 100_000  # the fixed cost of a pair, which also bounds their number in a list

TwoHops = tuple[Adjacency, Sets]


class Candidates(NamedTuple):
    """Which partners each row is still to be tested with."""

    routes: tuple[TwoHops, TwoHops]  # those that either route reaches,
    tested: TwoHops  # less those that this one reaches
    known: Sets  # and those it is known to pair with
    with_itself: NDArray[np.bool_]  # [sequence]
    labelled: Ids  # [label]: the sequence
    lengths: NDArray[np.int64]
    # [sequence]: a row may take it if the row's turn is later. That is its own turn if it is a row
    # itself, so that a pair comes once; -1 if it is not; and beyond any turn if it is dead.
    turns: Ids


class PairList(NamedTuple):
    """Pairs of positions in `ids`."""

    ids: Ids
    first: Ids
    second: Ids
    cells: int


def pair_lists(candidates: Candidates, rows: Ids, limit: int) -> Iterator[PairList]:
    """The pairs of these rows. A list ends with the row that takes it to `limit` cells."""
    places, found = np.full((2, len(candidates.turns)), -1, np.int32)
    bitmap = Bitmap.allocate(len(candidates.turns))
    while len(rows):
        taken, ids, ends, cells = _list_pairs(candidates, rows, limit, bitmap, places, found)
        rows = rows[taken:]
        if cells:
            yield PairList(ids, ends[::2], ends[1::2], cells)


@helper
def _remove(bitmap: Bitmap, sets: Sets, node: int) -> None:
    for at in range(sets.starts[node], sets.starts[node + 1]):
        bitmap.words[sets.words[at]] &= ~sets.masks[at]


@helper
def _partners(candidates: Candidates, row: int, bitmap: Bitmap, found: Any) -> int:
    """Put them in `found`, and return their number. The bitmap is empty before and after."""
    touched = 0
    for near, far in candidates.routes:
        for middle in near.targets[near.starts[row] : near.starts[row + 1]]:
            for at in range(far.starts[middle], far.starts[middle + 1]):
                touched = add_bits(bitmap, touched, far.words[at], far.masks[at])
    near, far = candidates.tested
    for middle in near.targets[near.starts[row] : near.starts[row + 1]]:
        _remove(bitmap, far, middle)
    _remove(bitmap, candidates.known, row)
    found[0], count = row, int(candidates.with_itself[row])
    for word in bitmap.touched[:touched]:
        bits, bitmap.words[word] = bitmap.words[word], 0
        while bits:
            partner, bits = candidates.labelled[64 * word + trailing_zeros(bits)], bits & bits - 1
            if candidates.turns[partner] < candidates.turns[row]:
                found[count], count = partner, count + 1
    return count


@kernel
def _list_pairs(
    candidates: Candidates, rows: Any, limit: int, bitmap: Bitmap, places: Any, found: Any
) -> Any:
    """`places` is -1 for every sequence, before and after."""
    ids, ends = [np.int32(0) for _ in range(0)], [np.int32(0) for _ in range(0)]
    taken = cells = 0
    while taken < len(rows) and cells < limit:
        row, taken = rows[taken], taken + 1
        for partner in found[: _partners(candidates, row, bitmap, found)]:
            cells += candidates.lengths[row] * candidates.lengths[partner] + PAIR_CELLS
            for end in (row, partner):
                if places[end] < 0:
                    places[end] = len(ids)
                    ids.append(end)
                ends.append(places[end])
    for end in ids:
        places[end] = -1
    return taken, np.array(ids), np.array(ends), cells


@kernel
def keep_strongest(best: Any, scores: Any, sources: Any, targets: Any, values: Any) -> None:
    """Keep in each row of `best` the targets with the highest values, then the lowest ids."""
    for k in range(len(sources)):
        row, target, value = sources[k], targets[k], values[k]
        place = best.shape[1]
        while place and (scores[row, place - 1], target) < (value, best[row, place - 1]):
            if place < best.shape[1]:
                best[row, place], scores[row, place] = best[row, place - 1], scores[row, place - 1]
            place -= 1
        if place < best.shape[1]:
            best[row, place], scores[row, place] = target, value
