"""The part of a release that goes into an export."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from allkin.core.errors import AllkinError
from allkin.protocol.runner import Runner
from allkin.store.catalogue import StoredGenome
from allkin.store.protein_pairs import Pairs, protein_pairs
from allkin.store.release import Release

# What OMA demands of a pair when it reads its cache back: LengthTol and MinSeqLen.
OMA_COVERAGE = 0.61
OMA_LENGTH = 50


@dataclass(frozen=True, kw_only=True)
class PairFilter:
    min_score: float = 0
    max_distance: float = np.inf
    min_coverage: float = 0  # the shorter range over the longer protein
    oma_filter: bool = False
    unbiased: bool | None = None  # by default, only where the format has no place for the flag

    def __post_init__(self) -> None:
        if not 0 <= self.min_coverage <= 1:
            raise AllkinError(f"min_coverage is {self.min_coverage}; give a share from 0 to 1.")
        for name in ("min_score", "max_distance"):
            if not getattr(self, name) >= 0:
                raise AllkinError(f"{name} is {getattr(self, name)}; it must be 0 or more.")

    def passes(self, pairs: Pairs, lengths: NDArray[np.int64]) -> NDArray[np.bool_]:
        """For each of these pairs between sequences."""
        first, second = lengths[pairs["first"]], lengths[pairs["second"]]
        span = np.minimum(pairs["end1"] - pairs["start1"], pairs["end2"] - pairs["start2"]) + 1
        coverage = max(self.min_coverage, OMA_COVERAGE if self.oma_filter else 0)
        return (
            (pairs["score"] >= self.min_score)
            & (pairs["distance"] <= self.max_distance)
            & (span >= coverage * np.maximum(first, second))
            & (np.minimum(first, second) >= (OMA_LENGTH if self.oma_filter else 0))
            & ~(pairs["biased"] & bool(self.unbiased))
        )


@dataclass(frozen=True, eq=False)
class Selection:
    release: Release
    genomes: list[StoredGenome]  # sorted by name
    filter: PairFilter
    memory: int
    runner: Runner

    def pairs(self) -> Iterator[Pairs]:
        """Sorted pairs between proteins, each once."""
        return self._pairs(lambda pairs: self.filter.passes(pairs, self.release.lengths))

    def hits(self) -> Iterator[Pairs]:
        """As a search tool gives them: both ways, to the query too, and each query's best first.

        They cannot be marked as biased, so such pairs are left out unless they were asked for.
        """

        def wanted(pairs: Pairs) -> NDArray[np.bool_]:
            passes = self.filter.passes(pairs, self.release.lengths)
            if self.filter.unbiased is None:
                return passes & (~pairs["biased"] | (pairs["first"] == pairs["second"]))
            return passes

        for hits in self._pairs(wanted, both_directions=True, self_hits=True):
            queries = self.release.protein_ranks[hits["first"]]
            yield hits.take(np.lexsort((hits["first"] != hits["second"], -hits["score"], queries)))

    def _pairs(self, where: Callable[[Pairs], NDArray[np.bool_]], **kinds: bool) -> Iterator[Pairs]:
        genomes = [genome.name for genome in self.genomes]
        return protein_pairs(
            self.release, memory=self.memory, genomes=genomes, where=where, **kinds
        )

    @cached_property
    def genome_places(self) -> NDArray[np.int32]:
        """By protein id: the place of its genome in `genomes`, or -1."""
        places = np.full(len(self.release.protein_table), -1, np.int32)
        for place, genome in enumerate(self.genomes):
            places[genome.proteins] = place
        return places

    def protein_names(self, genome: StoredGenome) -> list[str]:
        """In the order of its file."""
        return self.release.protein_names(genome.first_protein + np.arange(genome.protein_count))

    def by_genome_pair(self, pairs: Pairs) -> Iterator[tuple[int, int, Pairs]]:
        """The places of two genomes with their rows, which stay in order."""
        count = len(self.genomes)
        keys = self.genome_places[pairs["first"]].astype(np.int64) * count
        keys += self.genome_places[pairs["second"]]
        for key, rows in _runs(keys):
            yield *divmod(key, count), pairs.take(rows)


def _runs(keys: NDArray) -> Iterator[tuple[int, NDArray[np.int64]]]:
    """Each distinct key with its positions, both ascending."""
    order = keys.argsort(kind="stable")
    distinct, starts = np.unique(keys[order], return_index=True)
    return zip(distinct.tolist(), np.split(order, starts)[1:], strict=True)
