"""Adjacency lists in compressed rows. This module loads no kernel, so readers start quickly."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from allkin.core.arrays import expand, offsets_of
from allkin.core.scratch import large_array

_PIECE = 1 << 16  # links placed at a time: their sort stays in the CPU's cache


class Adjacency(NamedTuple):
    """Node k links to `targets[starts[k]:starts[k + 1]]`, in the order in which they were given."""

    starts: NDArray[np.int64]
    targets: NDArray[Any]

    @classmethod
    def of(cls, sources: NDArray, targets: NDArray, nodes: int) -> Adjacency:
        """Of fewer than 2**32 links."""
        keys = sources.astype(np.int64)
        starts = offsets_of(np.bincount(keys, minlength=nodes))
        keys <<= 32
        keys |= np.arange(len(keys), dtype=np.uint32)
        keys.sort()
        keys &= 0xFFFFFFFF
        return cls(starts, targets.take(keys).astype(np.int64, copy=False))

    @classmethod
    def gather(
        cls,
        chunks: Callable[[], Iterable[tuple[NDArray, NDArray]]],
        nodes: int,
        dtype: DTypeLike = np.int32,
        scratch: Path | None = None,
        place: Callable[..., None] | None = None,
    ) -> Adjacency:
        """From chunks of (sources, targets), read twice. Many links go to a file in `scratch`.

        It is several times quicker with `core.scatter.scatter` as `place`.
        """
        degrees = np.zeros(nodes, np.int64)
        for sources, _ in chunks():
            np.add.at(degrees, sources, 1)
        starts = offsets_of(degrees)
        size, free = starts[-1], starts[:-1].copy()
        placed = large_array(size, dtype, scratch) if scratch else np.empty(size, dtype)
        for sources, targets in chunks():
            for start in range(0, len(sources), _PIECE):
                piece = slice(start, start + _PIECE)
                (place or _place)(sources[piece], targets[piece], free, placed)
        return cls(starts, placed)

    @property
    def degrees(self) -> NDArray[np.int64]:
        return np.diff(self.starts)

    def targets_of(self, node: int) -> NDArray[Any]:
        return self.targets[self.starts[node] : self.starts[node + 1]]

    def join(self, nodes: NDArray) -> tuple[NDArray[np.int64], NDArray[Any]]:
        """For every link of each of `nodes`: the position in `nodes`, and the target."""
        starts = self.starts[nodes]
        positions, places = expand(starts, self.starts[1:][nodes] - starts)
        return positions, self.targets[places]


def _place(sources: NDArray, targets: NDArray, free: NDArray[np.int64], placed: NDArray) -> None:
    """Put each target in its source's next `free` place."""
    steps = np.arange(len(sources))
    keys = sources.astype(np.int64) << 32 | steps
    keys.sort()
    ordered = keys >> 32
    firsts = np.flatnonzero(np.diff(ordered, prepend=-1))
    nodes, counts = ordered[firsts], np.diff(firsts, append=len(keys))
    placed[np.repeat(free[nodes] - firsts, counts) + steps] = targets[keys & 0xFFFFFFFF]
    free[nodes] += counts
