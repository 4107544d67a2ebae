"""The pairs of a release or of an open change, read from its segments."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from allkin.store.segments import Columns, Pairs, Segment, SequenceSet

_TASK_BYTES = 32 << 20


def sets_of(
    sequences: ArrayLike, among: ArrayLike | None
) -> tuple[SequenceSet, SequenceSet | None]:
    ones = SequenceSet(np.asarray(sequences, np.int64))
    if among is None or among is sequences:
        return ones, None if among is None else ones
    return ones, SequenceSet(np.asarray(among, np.int64))


def filled(chunks: Iterable[Pairs]) -> Iterator[Pairs]:
    return (chunk for chunk in chunks if len(chunk))


def in_tasks(packed: Iterable[bytes]) -> Iterator[tuple[list[bytes], int]]:
    """Packed pieces in lists that are worth a task, each with its size."""
    pieces, size = [], 0
    for piece in packed:
        pieces.append(piece)
        if (size := size + len(piece)) > _TASK_BYTES:
            yield pieces, size
            pieces, size = [], 0
    if pieces:
        yield pieces, size


class StoredPairs:
    """PAIR rows between sequences, dead ones too, in chunks whose order differs between runs."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self._segments = segments

    def scan(self, columns: Columns = None) -> Iterator[Pairs]:
        for segment in self._segments:
            yield from filled(segment.scan(columns))

    def select(
        self, sequences: ArrayLike, among: ArrayLike | None = None, columns: Columns = None
    ) -> Iterator[Pairs]:
        sets = sets_of(sequences, among)
        for segment in self._segments:
            yield from filled(segment.select(*sets, columns))

    def packed(self, columns: Columns = None) -> Iterator[bytes]:
        for segment in self._segments:
            yield from segment.packed(columns)
