"""Sets of sequences as sparse bitmaps, whose unions are far quicker than those of lists."""

from __future__ import annotations

from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.core.adjacency import Adjacency
from allkin.core.jit import helper, kernel
from allkin.core.scratch import large_array

Ids = NDArray[np.int32]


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
    def pack(cls, links: Adjacency, labels: Ids, scratch: Path) -> Sets:
        """The labels of each node's targets."""
        bitmap, starts = Bitmap.allocate(len(labels)), np.zeros_like(links.starts)
        _pack(links, labels, bitmap, cls(starts, np.empty(0, np.int32), np.empty(0, np.int64)))
        words, masks = (large_array(starts[-1], dtype, scratch) for dtype in (np.int32, np.int64))
        sets = cls(starts, words, masks)
        _pack(links, labels, bitmap, sets)
        return sets


@helper
def add_bits(bitmap: Bitmap, touched: int, word: int, mask: int) -> int:
    """Returns how many words are touched now."""
    bitmap.touched[touched] = word
    touched += bitmap.words[word] == 0
    bitmap.words[word] |= mask
    return touched


@kernel
def _pack(links: Adjacency, labels: Any, bitmap: Bitmap, sets: Sets) -> None:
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
