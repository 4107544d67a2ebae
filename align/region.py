"""The part of a pair's matrix that is computed.

Rows are the residues of the first sequence and columns those of the second, both from 1. Band k is
rows `4 * k + 1` to `4 * k + 4`. A region is a list of pieces, each some columns of one band, in
order of band and column, with space between them. Matches lie in pieces; gaps may pass between.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.align.strips import TILE
from allkin.core.jit import helper
from allkin.core.simd import pointer

BAND = 4
MAX_PIECES_PER_BAND = 32

# An outline lists runs of diagonals, last strip first and then from left to right. A diagonal goes
# by its column on the strip's upper border. Both ends of a run belong to it.
RUN = np.dtype([("strip", np.int32), ("low", np.int32), ("high", np.int32)])

# The fields of a piece
NUMBER = 0  # of its band
LOW, HIGH = 1, 2  # its first column, and the one after its last
BASE = 3  # where its scores are stored
USED_LOW, USED_HIGH = 4, 5  # the columns that traced paths have visited
FIELDS = 6


class Region(NamedTuple):
    pieces: NDArray[np.int64]  # [piece, field]
    size: NDArray[np.int64]  # one entry: the number of pieces

    @classmethod
    def allocate(cls, rows: int) -> Region:
        capacity = (rows // BAND + 2) * MAX_PIECES_PER_BAND
        return cls(np.empty(capacity * FIELDS, np.int64), np.zeros(1, np.int64))


@helper
def band_of(row: int) -> int:
    return (row - 1) >> 2  # a division by BAND that needs no fix for its sign


@helper
def bands_of(rows: int) -> int:
    return band_of(rows) + 1


@helper
def add_piece(region: Region, band: int, low: int, high: int) -> None:
    """Append a piece, unless it is empty."""
    piece = pointer(region.pieces, region.size[0] * FIELDS)
    piece[NUMBER], piece[LOW], piece[HIGH] = band, low, high
    region.size[0] += low < high


@helper
def cover_everything(region: Region, rows: int, columns: int) -> None:
    region.size[0] = 0
    for band in range(bands_of(rows)):
        add_piece(region, band, 1, columns + 1)


@helper
def cover(region: Region, rows: int, columns: int, runs: Any) -> None:
    region.size[0], stop = 0, len(runs)
    while stop:
        start, strip = stop - 1, runs[stop - 1].strip
        while start and runs[start - 1].strip == strip:
            start -= 1
        for row in range(strip * TILE, min((strip + 1) * TILE, rows), BAND):
            shift = row - strip * TILE + 1
            for run in runs[start:stop]:
                high = min(run.high + shift + BAND, columns + 1)
                add_piece(region, row // BAND, max(run.low + shift, 1), high)
        stop = start


@helper
def keep_used(region: Region) -> None:
    """Shrink each piece to the columns that paths traced since the last fill have visited."""
    count, region.size[0] = region.size[0], 0
    for k in range(count):
        piece = pointer(region.pieces, k * FIELDS)
        add_piece(region, piece[NUMBER], piece[USED_LOW], piece[USED_HIGH])
