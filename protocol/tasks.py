"""The two kinds of work that a master hands out."""

from __future__ import annotations

import hashlib
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from allkin.align.pairs import DEFAULT_SEED_OPTIONS, SeedOptions
from allkin.align.sequences import Sequences


@dataclass(frozen=True, eq=False)
class Block:
    """Sequences that several tasks share, and that a worker may keep between them."""

    sequences: Sequences

    @cached_property
    def name(self) -> str:
        """A digest of the content, so that a block held under this name is never stale."""
        digest = hashlib.sha256()
        for array in (self.sequences.ids, self.sequences.offsets, self.sequences.residues):
            digest.update(array.data)
        return digest.hexdigest()[:32]


@dataclass(frozen=True, eq=False)
class Span:
    """The sequences at positions `start` to `stop - 1` of a block."""

    block: Block
    start: int
    stop: int

    @property
    def sequences(self) -> Sequences:
        return self.block.sequences.slice(self.start, self.stop)


@dataclass(frozen=True, eq=False)
class SearchTask:
    """Search `queries` against `targets`, or against each other if there are no targets.

    Where the targets are representatives their block is a shard, and the task belongs with the
    worker that owns it.
    """

    queries: Span
    targets: Span | None
    cells: int
    seed_options: SeedOptions = DEFAULT_SEED_OPTIONS


@dataclass(frozen=True, eq=False)
class PairTask:
    """Apply the pair rule to the sequences at positions `first[k]` and `second[k]`, for each k."""

    sequences: Sequences
    first: NDArray[np.int32]
    second: NDArray[np.int32]
    cells: int


Task = SearchTask | PairTask
