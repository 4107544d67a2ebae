"""Finds the stored pairs of a sequence.

Each whole block of BLOCK_ROWS pairs has twice as many sorted keys in the table `pair_index`:
`sequence << 32 | row in the block`, for either sequence of each pair. A reader indexes the last,
partial block in memory. So nothing is ever rewritten.
"""

import numpy as np
from numpy.typing import NDArray

from allkin.store.tables import GrowingTables, Tables

BLOCK_ROWS = 1 << 19


def _keys(pairs: NDArray[np.void]) -> NDArray[np.int64]:
    rows = np.arange(len(pairs))
    keys = np.concatenate([pairs[end].astype(np.int64) << 32 | rows for end in ("first", "second")])
    keys.sort()
    return keys


def extend_index(tables: GrowingTables) -> None:
    indexed = tables.rows["pair_index"] // 2
    for start in range(indexed, tables.rows["pairs"] - BLOCK_ROWS + 1, BLOCK_ROWS):
        tables.append("pair_index", _keys(tables.read("pairs", start, start + BLOCK_ROWS)))


class PairIndex:
    def __init__(self, tables: Tables) -> None:
        self._pairs = tables.map("pairs")
        stored = tables.map("pair_index").reshape(-1, 2 * BLOCK_ROWS)
        self._blocks = [*stored, _keys(self._pairs[len(stored) * BLOCK_ROWS :])]

    def pairs_of(self, sequence: int) -> NDArray[np.void]:
        bounds = np.array([sequence, sequence + 1], np.int64) << 32
        rows = [
            (keys[slice(*keys.searchsorted(bounds))] & 0xFFFFFFFF) + block * BLOCK_ROWS
            for block, keys in enumerate(self._blocks)
        ]
        # A sequence's pair with itself has two equal keys.
        return self._pairs.take(np.unique(np.concatenate(rows)))
