"""The store's tables: files of fixed-size little-endian records that only ever grow.

A manifest says how many rows of each table count. Rows past that are a writer's unfinished work:
readers never look at them, and the next writer cuts them off.
"""

import mmap
import os
from collections.abc import Iterator, Mapping
from typing import BinaryIO

import numpy as np
from numpy.typing import ArrayLike, NDArray

from allkin.align.pairs import PAIR
from allkin.core.errors import AllkinError
from allkin.store.layout import Layout

BYTES = np.dtype(np.uint8)
SEQUENCE = np.dtype([("length", "<i4"), ("self_score", "<f8"), ("digest", "S16")])
# `name_end` is the offset of the newline after its name; `name_rank` its place in its genome.
PROTEIN = np.dtype(
    [("genome", "<i4"), ("sequence", "<i4"), ("name_end", "<i8"), ("name_rank", "<i4")]
)
# A `protein` of -1 stands for every copy of the sequence.
MEMBER = np.dtype(
    [("cluster", "<i4"), ("sequence", "<i4"), ("protein", "<i4"), ("representative", "?")]
)
# A protein's last row holds.
ASSIGNMENT = np.dtype([("protein", "<i4"), ("family", "<i4")])
FAMILY_CHANGE = np.dtype(
    [("release", "<i4"), ("event", "S8"), ("before", "<i4"), ("after", "<i4"), ("proteins", "<i4")]
)

TABLES: dict[str, np.dtype] = {
    "genomes": BYTES,  # one JSON object a line
    "details": BYTES,  # one compressed JSON object a genome
    "proteins": PROTEIN,
    "names": BYTES,  # one protein a line
    "sequences": SEQUENCE,
    "residues": BYTES,
    "members": MEMBER,
    "pairs": PAIR,
    "pair_index": np.dtype("<i8"),
    "families": ASSIGNMENT,
    "family_changes": FAMILY_CHANGE,
}

SCAN_ROWS = 1 << 18


class Tables:
    """Reads the first `rows[name]` rows of each table."""

    def __init__(self, layout: Layout, rows: Mapping[str, int]) -> None:
        self.layout = layout
        self.rows = {name: rows.get(name, 0) for name in TABLES}
        for name in TABLES:
            path = layout.table(name)
            if self.size(name) and (not path.exists() or path.stat().st_size < self.size(name)):
                raise AllkinError(
                    f"{path} is missing or cut short. Restore the project from a backup."
                )

    def size(self, name: str) -> int:
        return self.rows[name] * TABLES[name].itemsize

    def read(self, name: str, start: int = 0, stop: int | None = None) -> NDArray:
        count = (self.rows[name] if stop is None else stop) - start
        if not count:
            return np.empty(0, TABLES[name])
        offset = start * TABLES[name].itemsize
        return np.fromfile(self.layout.table(name), TABLES[name], count, offset=offset)

    def scan(self, name: str, start: int = 0, stop: int | None = None) -> Iterator[NDArray]:
        """In chunks. Unlike a mapped file's, their pages do not pile up in the process."""
        stop = self.rows[name] if stop is None else stop
        for first in range(start, stop, SCAN_ROWS):
            yield self.read(name, first, min(first + SCAN_ROWS, stop))

    def map_bytes(self, name: str) -> mmap.mmap | bytes:
        if not self.rows[name]:
            return b""
        with self.layout.table(name).open("rb") as file:
            return mmap.mmap(file.fileno(), self.size(name), access=mmap.ACCESS_READ)

    def map(self, name: str) -> NDArray:
        """Read-only, for looking up a few rows."""
        return np.frombuffer(self.map_bytes(name), TABLES[name])


class GrowingTables(Tables):
    """The lock holder's view, which can append."""

    def __init__(self, layout: Layout, rows: Mapping[str, int]) -> None:
        super().__init__(layout, rows)
        self._unsynced: dict[str, BinaryIO] = {}
        for name in TABLES:
            with layout.table(name).open("ab") as file:
                if file.tell() > self.size(name):
                    file.truncate(self.size(name))

    def append(self, name: str, rows: ArrayLike | bytes) -> None:
        if isinstance(rows, bytes):
            rows = np.frombuffer(rows, BYTES)
        rows = np.ascontiguousarray(rows, TABLES[name])
        if name not in self._unsynced:
            self._unsynced[name] = self.layout.table(name).open("ab", buffering=0)
        unwritten = rows.view(BYTES).data
        while unwritten:
            unwritten = unwritten[self._unsynced[name].write(unwritten) :]
        self.rows[name] += len(rows)

    def sync(self) -> dict[str, int]:
        """Put every appended row on disk, and return the row counts."""
        for file in self._unsynced.values():
            os.fsync(file.fileno())
        self.close()
        return dict(self.rows)

    def close(self) -> None:
        while self._unsynced:
            self._unsynced.popitem()[1].close()
