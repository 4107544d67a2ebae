"""A search's pairs as hits of one entrant on another, kept on disk until the walk wants them."""

from collections.abc import Iterator
from typing import IO

import numpy as np
from numpy.typing import NDArray

from allkin.core.arrays import concatenate, runs_up_to, take

# `entrant` against one that may be a representative. The range is on `entrant`, from 1, inclusive.
HIT = np.dtype(
    [
        ("entrant", "<i4"),
        ("other", "<i4"),
        ("start", "<i4"),
        ("end", "<i4"),
        ("other_span", "<i4"),
        ("score", "<f4"),
    ]
)
# A hit takes up to half of this while it is sorted and walked.
_BYTES_PER_HIT = 250
_READ_HITS = 1 << 18


def hits_of(pairs: NDArray[np.void], rank: NDArray[np.int64], later: bool) -> NDArray[np.void]:
    """Each pair as a hit of its later entrant, or of its earlier one."""
    swap = (rank[pairs["first"]] < rank[pairs["second"]]) == later
    hits = np.empty(len(pairs), HIT)
    hits["score"] = pairs["score"]
    for column, usual, swapped in (
        ("entrant", "first", "second"),
        ("other", "second", "first"),
        ("start", "start1", "start2"),
        ("end", "end1", "end2"),
    ):
        hits[column] = np.where(swap, pairs[swapped], pairs[usual])
    spans = pairs["end1"] - pairs["start1"] + pairs["end2"] - pairs["start2"] + 1
    hits["other_span"] = spans - (hits["end"] - hits["start"])
    return hits


class Spool:
    """The hits of one batch. In a large family they grow with the square of its size."""

    def __init__(self, file: IO[bytes], entrants: int, memory: int) -> None:
        self._file = file
        self._room = max(memory // _BYTES_PER_HIT, 1)
        self._counts = np.zeros(entrants, np.int64)

    def add(self, hits: NDArray[np.void]) -> None:
        self._file.write(hits.data)
        np.add.at(self._counts, hits["entrant"], 1)

    def runs(
        self, entrants: NDArray[np.int64]
    ) -> Iterator[tuple[NDArray[np.int64], NDArray[np.void]]]:
        """Consecutive runs of these entrants, each with its hits, which fit in memory."""
        for run in runs_up_to(self._counts[entrants], self._room):
            wanted = np.zeros(len(self._counts), np.bool_)
            wanted[entrants[run]] = True
            chunks = (take(hits, wanted[hits["entrant"]]) for hits in self._read())
            yield entrants[run], concatenate(chunks, HIT)

    def _read(self) -> Iterator[NDArray[np.void]]:
        self._file.seek(0)
        while data := self._file.read(_READ_HITS * HIT.itemsize):
            yield np.frombuffer(data, HIT)
