"""Rows of unequal length in a temporary file, any of which can be read back."""

import os
from pathlib import Path
from tempfile import TemporaryFile
from typing import Self

import numpy as np
from numpy.typing import NDArray

from allkin.core.arrays import offsets_of


class RowFile:
    """It is read and not mapped, so that its pages never count as this process's memory."""

    def __init__(self, dtype: np.dtype, rows: int, folder: Path | None) -> None:
        self.lengths = np.zeros(rows, np.int64)
        self._starts, self._dtype, self._size = np.zeros(rows, np.int64), dtype, 0
        self._file = TemporaryFile(dir=folder)  # noqa: SIM115

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._file.close()

    def clear(self) -> None:
        self._file.seek(0)
        self._file.truncate()
        self.lengths[:] = self._size = 0

    def write(self, rows: NDArray[np.integer], offsets: NDArray[np.int64], items: NDArray) -> None:
        self._starts[rows], self.lengths[rows] = self._size + offsets[:-1], np.diff(offsets)
        self._size += len(items)
        self._file.write(items.view(np.uint8).data)
        self._file.flush()

    def read(self, rows: NDArray[np.integer]) -> tuple[NDArray[np.int64], NDArray]:
        """Their offsets and items. Rows that were written one after another are read at once."""
        starts, offsets = self._starts[rows], offsets_of(self.lengths[rows])
        items, size = np.empty(offsets[-1], self._dtype), self._dtype.itemsize
        firsts = np.flatnonzero(np.diff(starts - offsets[:-1], prepend=-(2**62)))
        places = (size * np.append(offsets[firsts], offsets[-1])).tolist()
        room, descriptor = items.view(np.uint8).data, self._file.fileno()
        for start, place, end in zip(
            (size * starts[firsts]).tolist(), places, places[1:], strict=False
        ):
            done = 0
            while place + done < end:  # one read gives at most 2 GB
                count = os.preadv(descriptor, [room[place + done : end]], start + done)
                if not count:
                    raise OSError("A temporary file was cut short.")
                done += count
        return offsets, items
