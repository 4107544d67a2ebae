"""The store's tables: records that only ever grow in number, spread over a few files, the parts.

A manifest says how many rows of each table count.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray

from allkin.store.contents import StoredPart
from allkin.store.manifest import StoredFile
from allkin.store.pages import PAGE_BYTES, ArrayFile

BYTES = np.dtype(np.uint8)
SEQUENCE = np.dtype([("length", "<i4"), ("self_score", "<f8"), ("digest", "S16")])
# `name_end` is the offset of the newline after its name; `name_rank` its place in its genome.
PROTEIN = np.dtype(
    [("genome", "<i4"), ("sequence", "<i4"), ("name_end", "<i8"), ("name_rank", "<i4")]
)
# A `protein` of -1 stands for every copy of the sequence. The range is the part of the cluster's
# representative that the member matches, cut off at the end of WHOLE.
MEMBER = np.dtype(
    [
        *[(name, "<i4") for name in ("cluster", "sequence", "protein")],
        ("representative", "?"),
        *[(name, "<u2") for name in ("start", "end")],
    ]
)
WHOLE = 1, 2**16 - 1
FAMILY_CHANGE = np.dtype(
    [("release", "<i4"), ("event", "S8"), ("before", "<i4"), ("after", "<i4"), ("proteins", "<i4")]
)

TABLES: dict[str, np.dtype] = {
    "genomes": BYTES,  # one JSON object a line; a genome's last one holds
    "details": BYTES,  # JSON objects
    "proteins": PROTEIN,
    "names": BYTES,  # one protein a line
    "sequences": SEQUENCE,
    "residues": BYTES,
    "members": MEMBER,
}

SCAN_ROWS = 1 << 18


class Tables:
    """Reads the first `rows[name]` rows of each table."""

    def __init__(
        self,
        parts: Sequence[StoredPart],
        file_of: Callable[[StoredFile], ArrayFile],
        rows: Mapping[str, int],
    ) -> None:
        self._parts = [(part.rows, file_of(part.file)) for part in parts]
        self.rows = dict.fromkeys((*TABLES, "pairs"), 0) | dict(rows)

    def read(self, name: str, start: int = 0, stop: int | None = None) -> NDArray:
        stop = self.rows[name] if stop is None else stop
        found, first = np.empty(max(stop - start, 0), TABLES[name]), 0
        for rows, file in self._parts:
            last = first + rows.get(name, 0)
            if max(start, first) < min(stop, last):
                own = found[max(first - start, 0) : last - start]
                file.read_into(name, max(start - first, 0), own)
            first = last
        return found

    def scan(self, name: str, start: int = 0, stop: int | None = None) -> Iterator[NDArray]:
        stop = self.rows[name] if stop is None else stop
        for first in range(start, stop, SCAN_ROWS):
            yield self.read(name, first, min(first + SCAN_ROWS, stop))

    def read_spans(self, name: str, starts: NDArray[np.int64], stops: NDArray[np.int64]) -> NDArray:
        """These spans of a table of bytes, end to end. Spans that lie close are read together."""
        order = starts.argsort()
        gaps = np.flatnonzero(starts[order[1:]] - stops[order[:-1]] > PAGE_BYTES) + 1
        pieces = [memoryview(b"")] * len(starts)
        for group in np.split(order, gaps) if len(order) else ():
            first = int(starts[group[0]])
            data = self.read(name, first, int(stops[group].max())).data
            spans = (starts[group] - first).tolist(), (stops[group] - first).tolist()
            for place, start, stop in zip(group.tolist(), *spans, strict=True):
                pieces[place] = data[start:stop]
        return np.frombuffer(bytearray().join(pieces), BYTES)
