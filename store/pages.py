"""Named arrays in one file, cut into pages that are compressed and checked one by one.

A page holds the first byte of each of its rows, then the second, and so on, as one Zstandard
frame. After the pages come the directory, its size and its digest. The directory has each page's
CRC-32, so its digest stands for the whole file.
"""

from __future__ import annotations

import ast
import json
import os
import struct
import weakref
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cache, cached_property
from itertools import pairwise
from pathlib import Path
from typing import IO, Any, cast

import numpy as np
import zstandard
from numpy.lib.format import descr_to_dtype, dtype_to_descr
from numpy.typing import NDArray
from zlib_ng.zlib_ng import crc32

from allkin.core.arrays import concatenate
from allkin.store.damage import WRONG_CHECKSUM, WRONG_SIZE, Damaged, digest_of, reading

PAGE_BYTES = 1 << 16
_BATCH_BYTES = 1 << 19  # packed or unpacked at a time, which stays in the CPU's cache
_LEVEL = 1
_PAGE = np.dtype([("offset", "<i8"), ("size", "<u4"), ("crc", "<u4")])
_TRAILER = struct.Struct("<Q16s")


@dataclass
class _Array:
    dtype: np.dtype
    page_rows: int
    length: int = 0
    pages: Any = field(default_factory=list)  # PAGE rows; a list while they are written
    held: list[NDArray] = field(default_factory=list)  # rows that fill no page yet

    @property
    def batch_pages(self) -> int:
        return max(_BATCH_BYTES // (self.page_rows * self.dtype.itemsize), 1)


class ArrayWriter:
    """Rows may be appended to the arrays in any order."""

    def __init__(self, file: IO[bytes]) -> None:
        self._file = file
        self._arrays: dict[str, _Array] = {}
        self._compressor = zstandard.ZstdCompressor(_LEVEL)
        self.size = 0

    def append(self, name: str, rows: NDArray, page_rows: int | None = None) -> None:
        if rows.ndim != 1 or rows.dtype.hasobject:
            raise TypeError(f"{name} is not a one-dimensional array of numbers or records.")
        page_rows = page_rows or max(PAGE_BYTES // rows.dtype.itemsize, 1)
        array = self._arrays.setdefault(name, _Array(rows.dtype, page_rows))
        array.length += len(rows)
        rows = np.ascontiguousarray(rows, array.dtype)
        if array.held:
            rows = concatenate([array.held.pop(), rows], array.dtype)
        whole = len(rows) - len(rows) % array.page_rows
        self._pack(array, rows[:whole])
        array.held += [rows[whole:].copy()] if whole < len(rows) else []

    def copy_pages(self, source: ArrayFile, name: str, pages: range) -> None:
        """Make an array of some of another's pages, without unpacking them."""
        theirs = source._arrays[name]
        length = min(pages.stop * theirs.page_rows, theirs.length) - pages.start * theirs.page_rows
        array = self._arrays[name] = _Array(theirs.dtype, theirs.page_rows, length)
        for frame in source._frames(theirs.pages[pages.start : pages.stop]):
            self._write(array, frame)

    def _pack(self, array: _Array, rows: NDArray) -> None:
        pages = rows.view(np.uint8).reshape(-1, array.page_rows, array.dtype.itemsize)
        for start in range(0, len(pages), array.batch_pages):
            batch = pages[start : start + array.batch_pages]
            planes = np.empty_like(batch).reshape(len(batch), -1, array.page_rows)
            for byte in range(array.dtype.itemsize):  # several times quicker than a transpose
                planes[:, byte] = batch[:, :, byte]
            for page in planes:
                self._write(array, self._compressor.compress(page.data))

    def _write(self, array: _Array, frame: bytes | memoryview) -> None:
        array.pages.append((self.size, len(frame), crc32(frame)))
        self._file.write(frame)
        self.size += len(frame)

    def finish(self, **facts: Any) -> str:
        """End the file, with these JSON values in its directory. Returns its digest."""
        for array in self._arrays.values():
            for rows in array.held:
                padding = np.zeros(array.page_rows - len(rows), array.dtype)
                self._pack(array, concatenate([rows, padding], array.dtype))
        described = {
            name: [repr(dtype_to_descr(array.dtype)), array.page_rows, array.length]
            for name, array in self._arrays.items()
        }
        pages = np.array([page for array in self._arrays.values() for page in array.pages], _PAGE)
        header = json.dumps({"arrays": described, "facts": facts}).encode()
        directory = header + b"\n" + pages.tobytes()
        digest = digest_of(directory)
        self._file.write(directory + _TRAILER.pack(len(directory), bytes.fromhex(digest)))
        self.size += len(directory) + _TRAILER.size
        return digest


@cache
def _dtype(description: str) -> np.dtype:
    return descr_to_dtype(ast.literal_eval(description))


def _as_rows(planes: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The bytes of [page, byte, row], row after row."""
    pages, size, count = planes.shape
    if size == 1:
        return planes.reshape(-1)
    rows = np.zeros((pages, count, size), np.uint8)
    for byte in np.flatnonzero(planes.max(axis=(0, 2))).tolist():
        rows[:, :, byte] = planes[:, byte]
    return rows.reshape(-1)


class ArrayFile:
    """Reads a file or its bytes, from any thread. Whatever it returns has been checked."""

    def __init__(
        self, source: Path | bytes | memoryview, size: int = 0, digest: str | None = None
    ) -> None:
        """A file must have this size and digest."""
        self._source = source
        self._descriptor: int | None = None
        self._digest = digest
        self.size = size if isinstance(source, Path) else len(source)
        self.label = source if isinstance(source, Path) else "A segment in transit"

    def hold_open(self) -> bool:
        """Keep the file readable after a writer has deleted it. Returns whether it is there."""
        if self._descriptor is None:
            try:
                self._descriptor = os.open(cast(Path, self._source), os.O_RDONLY)
            except FileNotFoundError:
                return False
            weakref.finalize(self, os.close, self._descriptor)
        return True

    def raw(self, start: int, size: int) -> memoryview:
        """Unchecked bytes."""
        if not isinstance(self._source, Path):
            data = memoryview(self._source)[start : start + size]
        elif self._descriptor is not None:
            with reading(self._source):
                data = memoryview(os.pread(self._descriptor, size, start))
        else:
            with reading(self._source), self._source.open("rb") as file:
                data = memoryview(os.pread(file.fileno(), size, start))
        if len(data) != size:
            raise Damaged(self.label, WRONG_SIZE)
        return data

    @cached_property
    def _directory(self) -> tuple[dict[str, _Array], dict[str, Any], str]:
        end = self.size - _TRAILER.size
        size, digest = _TRAILER.unpack(self.raw(max(end, 0), _TRAILER.size))
        directory = self.raw(end - size, size) if size <= end else memoryview(b"")
        if digest_of(directory) != digest.hex() or self._digest not in (None, digest.hex()):
            raise Damaged(self.label, WRONG_CHECKSUM)
        text, _, table = bytes(directory).partition(b"\n")
        header, pages, arrays = json.loads(text), np.frombuffer(table, _PAGE), {}
        for name, (description, page_rows, length) in header["arrays"].items():
            count = -(-length // page_rows)
            arrays[name] = _Array(_dtype(description), page_rows, length, pages[:count])
            pages = pages[count:]
        return arrays, header["facts"], digest.hex()

    @property
    def _arrays(self) -> dict[str, _Array]:
        return self._directory[0]

    @property
    def facts(self) -> dict[str, Any]:
        return self._directory[1]

    @property
    def digest(self) -> str:
        return self._directory[2]

    def __contains__(self, name: str) -> bool:
        return name in self._arrays

    def length(self, name: str) -> int:
        return self._arrays[name].length

    def page_rows(self, name: str) -> int:
        return self._arrays[name].page_rows

    def check(self) -> None:
        """Check every page, and unpack none."""
        for array in self._arrays.values():
            for start in range(0, len(array.pages), 256):
                for _ in self._frames(array.pages[start : start + 256]):
                    pass

    def read(self, name: str, start: int = 0, stop: int | None = None) -> NDArray:
        array = self._arrays[name]
        start, stop, _ = slice(start, stop).indices(array.length)
        return self.read_into(name, start, np.empty(max(stop - start, 0), array.dtype))

    def read_into(self, name: str, start: int, found: NDArray) -> NDArray:
        """Fill `found` with the rows from `start` on, which must exist."""
        array, rows = self._arrays[name], found.view(np.uint8)
        if found.dtype != array.dtype:
            raise Damaged(self.label, f"has {name} in a layout that this allkin does not know")
        first, skipped = divmod(start, array.page_rows)
        pages = np.arange(first, -(-(start + len(found)) // array.page_rows) if len(found) else 0)
        skipped *= array.dtype.itemsize
        for _, planes in self._planes(array, pages):
            batch = _as_rows(planes)[skipped : skipped + len(rows)]
            rows[: len(batch)] = batch
            rows, skipped = rows[len(batch) :], 0
        return found

    def read_pages(self, name: str, pages: NDArray[np.integer]) -> NDArray:
        """Their rows. The array's last page is filled up with zeros."""
        array = self._arrays[name]
        rows = np.empty((len(pages), array.page_rows * array.dtype.itemsize), np.uint8)
        for start, planes in self._planes(array, pages):
            rows[start : start + len(planes)] = _as_rows(planes).reshape(len(planes), -1)
        return rows.reshape(-1).view(array.dtype)

    def take(self, name: str, positions: NDArray[np.integer]) -> NDArray:
        """The rows at these positions, which ascend."""
        array = self._arrays[name]
        if len(positions) and not 0 <= positions[0] <= positions[-1] < array.length:
            raise IndexError(f"{name} has {array.length} rows.")
        page, row = np.divmod(positions, array.page_rows)
        is_new = np.diff(page, prepend=-1) > 0
        pages, place = page[is_new], np.cumsum(is_new) - 1
        if 3 * len(positions) > len(pages) * array.page_rows:
            return self.read_pages(name, pages).take(place * array.page_rows + row)
        rows = np.empty((len(positions), array.dtype.itemsize), np.uint8)
        for start, planes in self._planes(array, pages):
            some = slice(*place.searchsorted([start, start + len(planes)]))
            rows[some] = planes[place[some] - start, :, row[some]]
        return rows.reshape(-1).view(array.dtype)

    def _planes(self, array: _Array, pages: NDArray) -> Iterator[tuple[int, NDArray[np.uint8]]]:
        """Batches of [page, byte, row], each with its start in `pages`."""
        unpack = zstandard.ZstdDecompressor().decompress
        for start in range(0, len(pages), array.batch_pages):
            frames = self._frames(array.pages[pages[start : start + array.batch_pages]])
            planes = np.frombuffer(b"".join(map(unpack, frames)), np.uint8)
            yield start, planes.reshape(-1, array.dtype.itemsize, array.page_rows)

    def _frames(self, pages: NDArray[np.void]) -> Iterator[memoryview]:
        """Pages that lie together are read together."""
        listed = pages.tolist()
        gaps = [k for k in range(1, len(listed)) if listed[k][0] != sum(listed[k - 1][:2])]
        for first, stop in pairwise([0, *gaps, len(listed)] if listed else []):
            start = listed[first][0]
            data = self.raw(start, sum(listed[stop - 1][:2]) - start)
            for offset, size, crc in listed[first:stop]:
                frame = data[offset - start : offset - start + size]
                if crc32(frame) != crc:
                    raise Damaged(self.label, WRONG_CHECKSUM)
                yield frame
