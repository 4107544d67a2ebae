"""Listing the sequences that lie two links away: through a shared cluster or a shared homolog."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.core.adjacency import Adjacency
from allkin.core.jit import helper, kernel
from allkin.core.simd import trailing_zeros
from allkin.worker.bitmaps import Bitmap, Ids, Sets, add_bits

PAIR_CELLS = 100_000  # the fixed cost of a pair, which also bounds their number in a list


class Route(NamedTuple):
    """From a sequence to its places, and on to the sequences in the places that meet them."""

    near: Adjacency
    places: Any  # PLACE records
    far: Sets


class Candidates(NamedTuple):
    """Which partners each row is still to be tested with."""

    rows: Ids  # sequences, in order of turn
    routes: tuple[Route, Route]  # those that either route reaches,
    tested: Route  # less those that this one reaches
    known: Sets  # and those it is known to pair with
    with_itself: NDArray[np.bool_]  # [sequence]
    labelled: Ids  # [label]: the sequence
    lengths: NDArray[np.int64]
    # [sequence]: a row may take it if the row's turn is later. That is its own turn if it is a row
    # itself, so that a pair comes once; -1 if it is not; and beyond any turn if it is dead.
    turns: Ids


def cells_of_rows(candidates: Candidates, rows: Ids) -> NDArray[np.int64]:
    cells = np.zeros(len(rows), np.int64)
    _list_pairs(candidates, rows, *_room(candidates), cells, np.empty((2, 0), np.int32))
    return cells


def pairs_of_rows(candidates: Candidates, rows: Ids, cells: int) -> tuple[Ids, Ids]:
    """`cells` is the sum of the rows' cells."""
    pairs, counted = np.empty((2, cells // PAIR_CELLS), np.int32), np.zeros(len(rows), np.int64)
    count = _list_pairs(candidates, rows, *_room(candidates), counted, pairs)
    assert counted.sum() == cells
    return pairs[0, :count], pairs[1, :count]


def _room(candidates: Candidates) -> tuple[Bitmap, Ids]:
    return Bitmap.allocate(len(candidates.turns)), np.empty(len(candidates.turns) + 1, np.int32)


@helper
def _remove(bitmap: Bitmap, sets: Sets, node: int) -> None:
    for at in range(sets.starts[node], sets.starts[node + 1]):
        bitmap.words[sets.words[at]] &= ~sets.masks[at]


@helper
def _follow(route: Route, row: int, bitmap: Bitmap, touched: int, adding: bool) -> int:
    """Add or remove what the route reaches. Returns how many words are touched now."""
    near, places, far = route
    for own in near.targets[near.starts[row] : near.starts[row + 1]]:
        for other in range(places[own].first, places[own].stop):
            if places[other].low > places[own].high:
                break
            if places[other].high < places[own].low:
                continue
            if adding:
                for at in range(far.starts[other], far.starts[other + 1]):
                    touched = add_bits(bitmap, touched, far.words[at], far.masks[at])
            else:
                _remove(bitmap, far, other)
    return touched


@helper
def _partners(candidates: Candidates, row: int, bitmap: Bitmap, found: Any) -> int:
    """Put them in `found`, and return their number. The bitmap is empty before and after."""
    touched = 0
    for route in candidates.routes:
        touched = _follow(route, row, bitmap, touched, True)
    _follow(candidates.tested, row, bitmap, touched, False)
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
    candidates: Candidates, rows: Any, bitmap: Bitmap, found: Any, cells: Any, pairs: Any
) -> int:
    """Count each row's cells, and list as many pairs as there is room for."""
    count = 0
    for k, row in enumerate(rows):
        for partner in found[: _partners(candidates, row, bitmap, found)]:
            cells[k] += candidates.lengths[row] * candidates.lengths[partner] + PAIR_CELLS
            if count < pairs.shape[1]:
                pairs[0, count], pairs[1, count] = row, partner
                count += 1
    return count
