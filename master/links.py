"""Who is linked to whom: as lists, and as sparse bitmaps, whose unions are far quicker."""

from __future__ import annotations

from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike, NDArray

from allkin.align.jit import helper, kernel
from allkin.align.sequences import offsets_of
from allkin.store.scratch import mapped_array

Ids = NDArray[np.int32]
IN_MEMORY_LINKS = 1 << 24


class Links(NamedTuple):
    """Node k links to `targets[starts[k]:starts[k + 1]]`, in no particular order."""

    starts: NDArray[np.int64]
    targets: Ids

    @classmethod
    def gather(
        cls, chunks: Callable[[], Iterable[tuple[Any, Any]]], nodes: int, scratch: Path
    ) -> Links:
        """Build from chunks of (sources, targets), read twice."""
        degrees = np.zeros(nodes, np.int64)
        for sources, _ in chunks():
            np.add.at(degrees, sources, 1)
        starts = offsets_of(degrees)
        targets, cursors = _allocate(starts[-1], np.int32, scratch), starts[:-1].copy()
        for chunk in chunks():
            _scatter(cursors, targets, *(np.array(ids, np.int32) for ids in chunk))
        return cls(starts, targets)


class Bitmap(NamedTuple):
    """Working memory for one set of labels. Label l is bit `l % 64` of word `l // 64`."""

    words: NDArray[np.int64]
    touched: Ids  # the words that may have a bit set

    @classmethod
    def allocate(cls, labels: int) -> Bitmap:
        return cls(np.zeros(labels // 64 + 1, np.int64), np.empty(labels // 64 + 2, np.int32))


class Sets(NamedTuple):
    """Node k's set is the words of a Bitmap that are listed from `starts[k]` to `starts[k + 1]`.

    A set takes few words if its members have labels close together.
    """

    starts: NDArray[np.int64]
    words: Ids
    masks: NDArray[np.int64]

    @classmethod
    def pack(cls, links: Links, labels: Ids, scratch: Path) -> Sets:
        """The labels of each node's targets."""
        bitmap, starts = Bitmap.allocate(len(labels)), np.zeros_like(links.starts)
        _pack(links, labels, bitmap, cls(starts, np.empty(0, np.int32), np.empty(0, np.int64)))
        words, masks = (_allocate(starts[-1], dtype, scratch) for dtype in (np.int32, np.int64))
        sets = cls(starts, words, masks)
        _pack(links, labels, bitmap, sets)
        return sets


def _allocate(size: int, dtype: DTypeLike, scratch: Path) -> NDArray[Any]:
    """Many links go to a mapped file."""
    return np.empty(size, dtype) if size <= IN_MEMORY_LINKS else mapped_array(size, dtype, scratch)


@kernel
def _scatter(cursors: Any, slots: Any, sources: Any, targets: Any) -> None:
    for k in range(len(sources)):
        slots[cursors[sources[k]]] = targets[k]
        cursors[sources[k]] += 1


@helper
def add_bits(bitmap: Bitmap, touched: int, word: int, mask: int) -> int:
    """Returns how many words are touched now."""
    bitmap.touched[touched] = word
    touched += bitmap.words[word] == 0
    bitmap.words[word] |= mask
    return touched


@kernel
def _pack(links: Links, labels: Any, bitmap: Bitmap, sets: Sets) -> None:
    """Set the starts, and the words too if there is room for them."""
    for node in range(len(links.starts) - 1):
        touched, start = 0, sets.starts[node]
        for target in links.targets[links.starts[node] : links.starts[node + 1]]:
            touched = add_bits(bitmap, touched, labels[target] >> 6, 1 << (labels[target] & 63))
        sets.starts[node + 1] = start + touched
        for k, word in enumerate(bitmap.touched[:touched]):
            if len(sets.words):
                sets.words[start + k], sets.masks[start + k] = word, bitmap.words[word]
            bitmap.words[word] = 0
