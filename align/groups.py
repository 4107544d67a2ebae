"""Selections and one-to-many joins on arrays of records."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import NDArray

from allkin.align.sequences import offsets_of


def take(rows: NDArray, mask: NDArray[np.bool_]) -> NDArray:
    """`rows[mask]`, several times faster: NumPy's indexing copies records field by field."""
    return rows.compress(mask)


def concatenate(chunks: Iterable[NDArray], dtype: np.dtype) -> NDArray:
    """Likewise for `np.concatenate`. There may be no chunks."""
    opaque = np.dtype((np.void, dtype.itemsize))
    pieces = [chunk.view(opaque) for chunk in chunks]
    return np.concatenate([np.empty(0, opaque), *pieces]).view(dtype)


def runs_up_to(weights: NDArray, limit: int) -> Iterator[slice]:
    """Cut positions into consecutive runs that weigh at most `limit`, or hold one position."""
    totals = np.concatenate(([0], np.cumsum(weights)))
    start = 0
    while start < len(weights):
        stop = max(int(totals.searchsorted(totals[start] + limit, "right")) - 1, start + 1)
        yield slice(start, stop)
        start = stop


def expand(starts: NDArray, counts: NDArray) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
    """For every place in each run of `counts[k]` places from `starts[k]`: k, and the place."""
    runs = np.repeat(np.arange(len(counts)), counts)
    return runs, np.arange(len(runs)) + (starts - offsets_of(counts)[:-1])[runs]


class Groups:
    """The values under each of the keys 0 to `size - 1`, in ascending order. All are >= 0."""

    def __init__(self, keys: NDArray, values: NDArray, size: int) -> None:
        packed = keys.astype(np.int64) << 32 | values
        packed.sort()
        self.values = packed & 0xFFFFFFFF
        self.counts = np.bincount(keys, minlength=size)
        self.starts = offsets_of(self.counts)[:-1]

    def __getitem__(self, key: int) -> NDArray[np.int64]:
        return self.values[self.starts[key] :][: self.counts[key]]

    def join(self, keys: NDArray) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """For every value under each of `keys`: the position in `keys`, and the value."""
        positions, places = expand(self.starts[keys], self.counts[keys])
        return positions, self.values[places]
