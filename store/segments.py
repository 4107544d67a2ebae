"""A segment: pairs that are sorted, compressed and indexed once, and never change.

The order is the Z-order of (lesser id, greater id), so a page covers a compact patch of the
all-against-all matrix. The index lists the pages that each sequence is on. This module touches no
project, so workers can build and merge segments.
"""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from io import BytesIO
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from allkin.align.pairs import PAIR
from allkin.core.arrays import concatenate, expand, take
from allkin.store.pages import ArrayFile, ArrayWriter

Pairs = NDArray[np.void]
Columns = Sequence[str] | None  # None stands for all

PAGE_ROWS = 1 << 10
INDEX_PAGE_ROWS = 1 << 12
CHUNK_PAGES = 1 << 7


def dtype_of(columns: Columns) -> np.dtype:
    return PAIR if columns is None else np.dtype([(name, PAIR[name]) for name in columns])


# Columns that are read together are stored together, as one array.
_ENDS, _SCORES = ("first", "second"), ("score", "distance", "kept", "biased")
_ARRAYS = {
    "ends": dtype_of(_ENDS),
    "scores": dtype_of(_SCORES),
    "alignments": dtype_of([name for name in PAIR.names or () if name not in _ENDS + _SCORES]),
}
_RELEASES = "releases"  # the one that added each row, if they differ

_SPREAD = sum((np.arange(1 << 16) >> bit & 1) << 2 * bit for bit in range(16))


def _z_order(pairs: Pairs) -> NDArray[np.int64]:
    def spread(ids: NDArray[np.int32]) -> NDArray[np.int64]:
        return np.take(_SPREAD, ids >> 16) << 32 | np.take(_SPREAD, ids & 0xFFFF)

    ends = pairs["first"], pairs["second"]
    return spread(np.maximum(*ends)) << 1 | spread(np.minimum(*ends))


def _distinct(keys: NDArray[np.int64]) -> NDArray[np.int64]:
    keys.sort()
    return keys[np.diff(keys, prepend=-1) > 0]


def _arrays_with(columns: Columns) -> dict[str, list[str]]:
    found = {
        array: [name for name in dtype.names or () if columns is None or name in columns]
        for array, dtype in _ARRAYS.items()
    }
    return {array: names for array, names in found.items() if names}


@dataclass(frozen=True, eq=False)
class Segment:
    """`releases` are the first and last that added its rows. Only those in `shown` are read."""

    file: ArrayFile
    releases: tuple[int, int] = (0, 0)
    shown: range | None = None

    @property
    def rows(self) -> int:
        return self.file.facts["rows"]

    @property
    def _chunk_rows(self) -> int:
        return CHUNK_PAGES * self.file.facts["page_rows"]

    def read(self, columns: Columns, start: int = 0, stop: int | None = None) -> Pairs:
        stop = self.rows if stop is None else min(stop, self.rows)
        pairs = np.empty(stop - start, dtype_of(columns))
        for array, names in _arrays_with(columns).items():
            rows = self.file.read(array, start, stop)
            for name in names:
                pairs[name] = rows[name]
        if self.shown is None:
            return pairs
        return take(pairs, self._is_shown(self.releases_of(start, stop)))

    def releases_of(self, start: int, stop: int) -> NDArray[np.int32]:
        if _RELEASES in self.file:
            return self.file.read(_RELEASES, start, stop)
        return np.full(stop - start, self.releases[0], np.int32)

    def _is_shown(self, releases: NDArray[np.int32]) -> NDArray[np.bool_]:
        assert self.shown is not None
        return (releases >= self.shown.start) & (releases < self.shown.stop)

    def scan(self, columns: Columns) -> Iterator[Pairs]:
        for start in range(0, self.rows, self._chunk_rows):
            yield self.read(columns, start, start + self._chunk_rows)

    def packed(self, columns: Columns) -> Iterator[bytes]:
        """Pieces for `read_segment`, with only these columns."""
        page_rows = self.file.facts["page_rows"]
        arrays = [*_arrays_with(columns), *([] if self.shown is None else [_RELEASES])]
        shown = self.shown and [self.shown.start, self.shown.stop]
        for start in range(0, self.rows, self._chunk_rows):
            stop = min(start + self._chunk_rows, self.rows)
            writer = ArrayWriter(piece := BytesIO())
            pages = range(start // page_rows, -(-stop // page_rows))
            for array in arrays:
                writer.copy_pages(self.file, array, pages)
            writer.finish(rows=stop - start, page_rows=page_rows, shown=shown)
            yield piece.getvalue()

    @cached_property
    def _index_starts(self) -> NDArray[np.int32]:
        return self.file.read("index_starts")

    def pages_with(self, sequences: SequenceSet) -> NDArray[np.bool_]:
        """Whether each page has a pair of one of these."""
        found = np.zeros(-(-self.rows // self.file.facts["page_rows"]), np.bool_)
        low, high = self.file.facts["ids"]
        ids = sequences.ids[slice(*sequences.ids.searchsorted([low, high + 1]))]
        if not len(ids):
            return found
        starts = np.maximum(self._index_starts.searchsorted(ids, "left") - 1, 0)
        stops = self._index_starts.searchsorted(ids, "right")
        pages = _distinct(expand(starts, stops - starts)[1])
        unfilled = -self.file.length("index") % self.file.page_rows("index")
        for start in range(0, len(pages), CHUNK_PAGES):
            some = pages[start : start + CHUNK_PAGES]
            entries = self.file.read_pages("index", some)
            if some[-1] == len(self._index_starts) - 1:
                entries = entries[: len(entries) - unfilled]
            found[entries[sequences.has(entries >> 32)] & 0xFFFFFFFF] = True
        return found

    def select(
        self, sequences: SequenceSet, among: SequenceSet | None, columns: Columns
    ) -> Iterator[Pairs]:
        """The pairs with one end in `sequences` and the other in `among`."""
        touched = self.pages_with(sequences)
        # Looking up a much larger set would cost more than the pages that it could spare.
        if among and among is not sequences and len(among.ids) < 8 * len(sequences.ids):
            touched &= self.pages_with(among)
        pages, page_rows = np.flatnonzero(touched), self.file.facts["page_rows"]
        for start in range(0, len(pages), CHUNK_PAGES):
            some = pages[start : start + CHUNK_PAGES]
            ends = self.file.read_pages("ends", some)
            places = np.flatnonzero(joins(ends, sequences, among))
            positions = some[places // page_rows] * page_rows + places % page_rows
            wanted = positions < self.rows
            if self.shown is not None:
                wanted[wanted] = self._is_shown(self.file.take(_RELEASES, positions[wanted]))
            places, positions = places[wanted], positions[wanted]
            pairs = np.empty(len(positions), dtype_of(columns))
            for array, names in _arrays_with(columns).items():
                rows = ends.take(places) if array == "ends" else self.file.take(array, positions)
                for name in names:
                    pairs[name] = rows[name]
            yield pairs


class SequenceSet:
    """Sequence ids, in memory that follows the span from the least to the greatest."""

    def __init__(self, ids: NDArray[np.integer]) -> None:
        self.ids = _distinct(ids.astype(np.int64))
        self._before = int(self.ids[0]) - 1 if len(self.ids) else 0
        # With a place at either end for the ids outside the span.
        self._mask = np.zeros(self.ids.max(initial=0) - self._before + 2, np.bool_)
        self._mask[self.ids - self._before] = True

    def has(self, ids: NDArray[np.integer]) -> NDArray[np.bool_]:
        return self._mask.take(np.subtract(ids, self._before, dtype=np.int64), mode="clip")


def joins(pairs: Pairs, sequences: SequenceSet, among: SequenceSet | None) -> NDArray[np.bool_]:
    """Whether each pair has one end in `sequences` and the other in `among`."""
    first, second = sequences.has(pairs["first"]), sequences.has(pairs["second"])
    if among is sequences:
        return first & second
    if among is None:
        return first | second
    return first & among.has(pairs["second"]) | second & among.has(pairs["first"])


def _write(writer: ArrayWriter, chunks: Iterable[dict[str, NDArray]]) -> str:
    """The chunks are in order, and have the same rows of each array. Returns the digest."""
    entries, count = [np.empty(0, np.int64)], 0
    for arrays in chunks:
        for array, rows in arrays.items():
            writer.append(array, rows, PAGE_ROWS)
        pairs = arrays["ends"]
        pages = np.arange(count, count + len(pairs)) // PAGE_ROWS
        keys = [pairs[end].astype(np.int64) << 32 | pages for end in _ENDS]
        entries.append(_distinct(np.concatenate(keys)))
        count += len(pairs)
    index = _distinct(np.concatenate(entries))
    writer.append("index", index, INDEX_PAGE_ROWS)
    starts = (index[::INDEX_PAGE_ROWS] >> 32).astype(np.int32)
    writer.append("index_starts", starts, INDEX_PAGE_ROWS)
    ids = (index[[0, -1]] >> 32).tolist() if count else [0, -1]
    return writer.finish(rows=count, page_rows=PAGE_ROWS, ids=ids)


def write_merged(
    writer: ArrayWriter, segments: Sequence[Segment], kept: SequenceSet | None = None
) -> str:
    """Write the segments' pairs as one, or only those among `kept`. Returns its digest."""
    mixed = len({release for segment in segments for release in segment.releases}) > 1
    keys = [
        concatenate(map(_z_order, segment.scan(_ENDS)), np.dtype(np.int64)) for segment in segments
    ]
    # Every page's first key stands for the page, so these cut the pairs into even chunks.
    borders = np.sort(np.concatenate([each[::PAGE_ROWS] for each in keys]))[::CHUNK_PAGES]
    cuts = np.array([[*each.searchsorted(borders), len(each)] for each in keys]).T.tolist()

    def chunk(starts: list[int], stops: list[int]) -> dict[str, NDArray]:
        spans = [
            span for span in zip(segments, keys, starts, stops, strict=True) if span[2] < span[3]
        ]
        order = np.concatenate([each[a:b] for _, each, a, b in spans]).argsort(kind="stable")
        arrays = {
            array: concatenate((each.file.read(array, a, b) for each, _, a, b in spans), dtype)
            for array, dtype in _ARRAYS.items()
        }
        if mixed:
            arrays[_RELEASES] = np.concatenate([each.releases_of(a, b) for each, _, a, b in spans])
        if kept:
            order = order[joins(arrays["ends"], kept, kept)[order]]
        return {array: rows.take(order) for array, rows in arrays.items()}

    return _write(writer, (chunk(*span) for span in pairwise(cuts) if span[0] != span[1]))


def _as_arrays(pairs: Pairs) -> dict[str, NDArray]:
    arrays = {array: np.empty(len(pairs), dtype) for array, dtype in _ARRAYS.items()}
    for array, names in _arrays_with(None).items():
        for name in names:
            arrays[array][name] = pairs[name]
    return arrays


def build_segment(pairs: Pairs) -> bytes:
    order, step = _z_order(pairs).argsort(), CHUNK_PAGES * PAGE_ROWS
    chunks = (_as_arrays(pairs.take(order[at : at + step])) for at in range(0, len(pairs), step))
    _write(ArrayWriter(data := BytesIO()), chunks)
    return data.getvalue()


def merge_segments(parts: Sequence[bytes]) -> bytes:
    write_merged(ArrayWriter(data := BytesIO()), [Segment(ArrayFile(part)) for part in parts])
    return data.getvalue()


def read_segment(data: bytes, columns: Columns = None) -> Pairs:
    """The PAIR rows, or these columns, of a segment or of a piece from `packed_pairs`."""
    file = ArrayFile(data)
    shown = file.facts.get("shown")
    segment = Segment(file, shown=shown and range(*shown))
    return concatenate(segment.scan(columns), dtype_of(columns))
