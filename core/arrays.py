"""Selections from arrays of records, and runs of consecutive places."""

from collections.abc import Iterable, Iterator

import numpy as np
from numpy.typing import ArrayLike, NDArray


def offsets_of(lengths: ArrayLike) -> NDArray[np.int64]:
    """Where each of consecutive runs of these lengths starts, and where the last one ends."""
    return np.concatenate(([0], np.cumsum(lengths, dtype=np.int64)))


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
