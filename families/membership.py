"""Which proteins and genomes are in which family or orthogroup. This module loads no kernel."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from allkin.core.adjacency import Adjacency


class Membership:
    """Protein `k` is in the group `number_of[k]` and in the genome `genome_names[genome_of[k]]`.

    Only the proteins in `order` count. It sorts them by genome, and so are each group's members.
    """

    def __init__(
        self,
        number_of: NDArray[np.integer],
        genome_of: NDArray[np.integer],
        genome_names: Sequence[str],
        order: NDArray[np.integer],
    ) -> None:
        self.number_of = number_of
        self.genome_of = genome_of
        self.genome_names = genome_names
        self.order = order

    @cached_property
    def by_group(self) -> Adjacency:
        return Adjacency.of(self.number_of.take(self.order), self.order, len(self.sizes))

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        """By number: its proteins."""
        groups = int(self.number_of.max(initial=0)) + 1
        return np.bincount(self.number_of.take(self.order), minlength=groups)

    @cached_property
    def genome_counts(self) -> NDArray[np.int64]:
        """By number: the genomes that have a member."""
        counts, genomes = np.zeros_like(self.sizes), self.genome_of.take(self.order)
        for numbers in np.split(
            self.number_of.take(self.order), np.flatnonzero(np.diff(genomes)) + 1
        ):
            counts[numbers] += 1  # once, however often a number is repeated
        return counts

    @cached_property
    def numbers(self) -> NDArray[np.int64]:
        """Those that have a member, ascending."""
        return np.flatnonzero(self.sizes)

    def members(self, number: int) -> NDArray[np.int64]:
        known = 0 <= number < len(self.sizes)
        return self.by_group.targets_of(number) if known else self.by_group.targets[:0]

    def single_copy(self, missing: int = 0) -> NDArray[np.int64]:
        """The groups that no genome has twice, and that at most `missing` genomes lack."""
        enough = self.sizes >= max(len(self.genome_names) - missing, 1)
        return np.flatnonzero(enough & (self.sizes == self.genome_counts))

    def counts(self, numbers: NDArray[np.integer]) -> NDArray[np.int64]:
        """[genome, position in `numbers`]: how many members it has."""
        positions, proteins = self.by_group.join(numbers)
        shape = len(self.genome_names), len(numbers)
        cells = self.genome_of[proteins].astype(np.int64) * shape[1] + positions
        return np.bincount(cells, minlength=shape[0] * shape[1]).reshape(shape)
