"""Results that follow from a release and their own settings: families, orthologs, indexes."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from allkin.store.layout import NotFound
from allkin.store.pages import ArrayFile


class NotDerived(NotFound):
    """A release lacks a derived result, which was skipped or has failed."""


@dataclass(frozen=True, eq=False)
class Derived:
    """A result in memory. Its arrays have one dimension and no objects; the rest is JSON."""

    arrays: Mapping[str, NDArray]
    facts: dict[str, Any] = field(default_factory=dict)
    settings: dict[str, Any] = field(default_factory=dict)

    def __contains__(self, array: str) -> bool:
        return array in self.arrays

    def length(self, array: str) -> int:
        return len(self.arrays[array])

    def read(self, array: str, start: int = 0, stop: int | None = None) -> NDArray:
        return self.arrays[array][start:stop]

    def take(self, array: str, positions: ArrayLike) -> NDArray:
        return self.arrays[array].take(np.asarray(positions, np.int64))


@dataclass(frozen=True, eq=False)
class StoredDerived:
    """A result on disk. Only the pages that are asked for are read."""

    file: ArrayFile
    facts: dict[str, Any]
    settings: dict[str, Any]

    def __contains__(self, array: str) -> bool:
        return array in self.file

    def length(self, array: str) -> int:
        return self.file.length(array)

    def read(self, array: str, start: int = 0, stop: int | None = None) -> NDArray:
        return self.file.read(array, start, stop)

    def take(self, array: str, positions: ArrayLike) -> NDArray:
        distinct, places = np.unique(np.asarray(positions, np.int64), return_inverse=True)
        return self.file.take(array, distinct).take(places)


AnyDerived = Derived | StoredDerived
