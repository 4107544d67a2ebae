"""Rows that may not fit in memory, given back in parts that do."""

from __future__ import annotations

from collections.abc import Iterator
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryFile
from typing import IO, Self

import numpy as np
from numpy.typing import NDArray

from allkin.core.arrays import concatenate, offsets_of, runs_up_to, take

_LEAST_CHUNK_ROWS = 1 << 16


class Spool:
    """The field `key` of a row is from 0 to `keys - 1`. Past `room` rows, all go to `folder`.

    However many parts there are, a row is written and read at most twice.
    """

    def __init__(
        self, dtype: np.dtype, key: str, keys: int, room: int, folder: Path | None
    ) -> None:
        self.counts = np.zeros(keys, np.int64)
        self._dtype, self._key, self._room, self._folder = dtype, key, max(room, 1), folder
        self._held: list[NDArray[np.void]] = []
        self._rows = 0
        self._file: IO[bytes] | None = None
        self._files = ExitStack()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._held.clear()
        self._files.close()

    def __len__(self) -> int:
        return self._rows

    def _new_file(self) -> IO[bytes]:
        return self._files.enter_context(TemporaryFile(dir=self._folder))

    def add(self, rows: NDArray[np.void]) -> None:
        np.add.at(self.counts, rows[self._key], 1)
        self._held.append(np.ascontiguousarray(rows, self._dtype))
        self._rows += len(rows)
        if self._rows > self._room:
            self._file = self._file or self._new_file()
            self._file.seek(0, 2)
            self._file.writelines(each.data for each in self._held)
            self._held.clear()

    def scan(self) -> Iterator[NDArray[np.void]]:
        """All rows, in the order in which they were added."""
        yield from self._held
        step = max(self._room // 4, _LEAST_CHUNK_ROWS)
        for start in range(0, self._rows, step) if self._file else ():
            yield self._read(self._file, start, min(start + step, self._rows))

    def _read(self, file: IO[bytes] | None, start: int, stop: int) -> NDArray[np.void]:
        assert file
        file.flush()
        file.seek(start * self._dtype.itemsize)
        return np.fromfile(file, self._dtype, stop - start)

    def parts(
        self, places: NDArray[np.integer] | None = None
    ) -> Iterator[tuple[slice, NDArray[np.void]]]:
        """Consecutive runs of places, each with all its rows in the order in which they came.

        `places` gives each key's place, or -1 to leave it out; by default it is the key. A part
        has at most `room` rows, unless it is one place.
        """
        places = np.arange(len(self.counts)) if places is None else places
        wanted = places >= 0
        sizes = np.bincount(places[wanted], self.counts[wanted]).astype(np.int64)
        runs = list(runs_up_to(sizes, self._room))
        if len(runs) == 1:
            chunks = self.scan()
            if sizes.sum() < self._rows:
                chunks = (take(rows, wanted[rows[self._key]]) for rows in chunks)
            yield runs[0], concatenate(chunks, self._dtype)
        elif runs:
            stops = np.array([run.stop for run in runs])
            part_of = np.where(wanted, stops.searchsorted(places, "right"), len(runs))
            offsets = offsets_of(sizes)[[0, *stops]]
            with self._distributed(part_of, offsets) as file:
                for number, run in enumerate(runs):
                    yield run, self._read(file, *offsets[number : number + 2].tolist())

    def _distributed(self, part_of: NDArray[np.int64], offsets: NDArray[np.int64]) -> IO[bytes]:
        """A file in which each part's rows start at its offset."""
        file, free = self._new_file(), offsets[:-1].copy()
        part_of = part_of.astype(np.min_scalar_type(len(free)))  # small types sort by radix
        for rows in self.scan():
            parts = part_of[rows[self._key]]
            ordered = rows.take(parts.argsort(kind="stable"))
            counts = np.bincount(parts, minlength=len(free))[: len(free)]
            starts = offsets_of(counts)
            for part in np.flatnonzero(counts).tolist():
                file.seek(free[part] * self._dtype.itemsize)
                file.write(ordered[starts[part] : starts[part + 1]].data)
            free += counts
        return file
