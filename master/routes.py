"""Listing the sequences that lie two links away: through a shared cluster or a shared homolog."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.align.jit import helper, kernel
from allkin.align.sequences import offsets_of
from allkin.align.simd import pointer

Ids = NDArray[np.int32]
IN_MEMORY_LINKS = 1 << 24
PAIR_CELLS = 100_000  # the fixed cost of a pair, which also bounds their number in a portion


class Links(NamedTuple):
    """Node k links to `targets[starts[k]:starts[k + 1]]`, in no particular order."""

    starts: NDArray[np.int64]
    targets: Ids

    @classmethod
    def gather(
        cls, chunks: Callable[[], Iterable[tuple[Any, Any]]], nodes: int, scratch: Path
    ) -> Links:
        """Build from chunks of (sources, targets), read twice. Many links go to a mapped file."""
        degrees = np.zeros(nodes, np.int64)
        for sources, _ in chunks():
            degrees += np.bincount(sources, minlength=nodes)
        starts = offsets_of(degrees)
        targets = np.empty(min(starts[-1], IN_MEMORY_LINKS), np.int32)
        if starts[-1] > IN_MEMORY_LINKS:
            with TemporaryFile(dir=scratch) as file:
                # Written out first, so that a full disk is an error and not a bus fault.
                for start in range(0, starts[-1], IN_MEMORY_LINKS):
                    file.write(targets[: starts[-1] - start].data)
                targets = np.asarray(np.memmap(file, np.int32))
        cursors = starts[:-1].copy()
        for chunk in chunks():
            _scatter(cursors, targets, *(np.array(ids, np.int32) for ids in chunk))
        return cls(starts, targets)


Route = tuple[Links, Links]


class Reach(NamedTuple):
    """Which partners each row is still to be tested with."""

    routes: tuple[Route, Route]  # those that either route reaches,
    tested: Route  # less those that this one reaches
    known: Links  # and those it is known to pair with
    with_itself: NDArray[np.bool_]  # [sequence]
    lengths: NDArray[np.int64]
    # [sequence]: a row may take it if the row's turn is later. That is its own turn if it is a row
    # itself, so that a pair comes once; -1 if it is not; and beyond any turn if it is dead.
    bars: Ids


class Portion(NamedTuple):
    """Pairs of positions in `ids`."""

    ids: Ids
    first: Ids
    second: Ids
    cells: int


def portions(reach: Reach, rows: Ids, limit: int) -> Iterator[Portion]:
    """The pairs of rows, given in turn. A portion ends with the row that takes it to `limit`."""
    reach = reach._replace(bars=reach.bars.copy())
    places, found = np.full((2, len(reach.bars) + 1), -1, np.int32)
    while len(rows):
        taken, ids, ends, cells = _list_pairs(reach, rows, limit, places, found)
        rows = rows[taken:]
        if cells:
            yield Portion(ids, ends[::2], ends[1::2], cells)


@kernel
def _scatter(cursors: Any, slots: Any, sources: Any, targets: Any) -> None:
    for k in range(len(sources)):
        slots[cursors[sources[k]]] = targets[k]
        cursors[sources[k]] += 1


@helper
def _follow(route: Route, row: int, turn: int, all_bars: Any, all_found: Any, count: int) -> int:
    """Append what the route reaches and the bars let through, and bar it for this row."""
    near, far = route
    ends, bars, found = pointer(far.targets, 0), pointer(all_bars, 0), pointer(all_found, 0)
    for link in range(near.starts[row], near.starts[row + 1]):
        middle = near.targets[link]
        for at in range(far.starts[middle], far.starts[middle + 1]):
            found[count] = end = ends[at]
            count += bars[end] < turn
            bars[end] = max(bars[end], turn)
    return count


@kernel
def _list_pairs(reach: Reach, rows: Any, limit: int, places: Any, found: Any) -> Any:
    """`places` is -1 for every sequence, before and after. The bars rise with the turns."""
    bars = reach.bars
    ids, ends = [np.int32(0) for _ in range(0)], [np.int32(0) for _ in range(0)]
    taken = cells = 0
    while taken < len(rows) and cells < limit:
        row, taken = rows[taken], taken + 1
        turn = bars[row]
        for link in range(reach.known.starts[row], reach.known.starts[row + 1]):
            end = reach.known.targets[link]
            bars[end] = max(bars[end], turn)
        _follow(reach.tested, row, turn, bars, found, 0)
        found[0], count = row, int(reach.with_itself[row])
        for route in reach.routes:
            count = _follow(route, row, turn, bars, found, count)
        for partner in found[:count]:
            cells += reach.lengths[row] * reach.lengths[partner] + PAIR_CELLS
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
