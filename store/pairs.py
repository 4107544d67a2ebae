"""The pairs of a release or of an open change, read from its segments."""

from __future__ import annotations

from collections.abc import Hashable, Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike

from allkin.store.segments import Columns, Pairs, Segment, SequenceSet


def sets_of(
    sequences: ArrayLike, among: ArrayLike | None
) -> tuple[SequenceSet, SequenceSet | None]:
    ones = SequenceSet(np.asarray(sequences, np.int64))
    if among is None or among is sequences:
        return ones, None if among is None else ones
    return ones, SequenceSet(np.asarray(among, np.int64))


def filled(chunks: Iterable[Pairs]) -> Iterator[Pairs]:
    return (chunk for chunk in chunks if len(chunk))


class StoredPairs:
    """PAIR rows between sequences, dead ones too, in chunks whose order differs between runs."""

    def __init__(self, segments: Sequence[Segment]) -> None:
        self._segments = segments

    @property
    def size(self) -> int:
        """Of their files."""
        return sum(segment.file.size for segment in self._segments)

    @property
    def key(self) -> Hashable:
        return tuple((segment.file.digest, segment.shown) for segment in self._segments)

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
