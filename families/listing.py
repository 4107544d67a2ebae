"""The names of the proteins that families are made of."""

from __future__ import annotations

import re
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from allkin.store.genome import DATABASES, Genome
from allkin.store.proteomes import LIVE_PROTEIN
from allkin.store.release import Release

SEPARATOR = "|"

# Ids whose first field is a database, as in `sp|P06710|DPO3X_ECOLI`, or Ensembl's gene or protein.
_NO_GENOME = re.compile(rf"({'|'.join(DATABASES)}|jgi)\|.*\||(lcl|gi|ENS[A-Z]*\d{{11}}[.\d]*)\|")


def genome_in(label: str) -> str:
    """The genome that a label such as `genome|protein` names, if any."""
    if SEPARATOR not in label or _NO_GENOME.match(label):
        return ""
    return label.partition(SEPARATOR)[0]


@dataclass(frozen=True, eq=False)
class Listing:
    """Row k of `proteins` is named `names[k]`. Its `genome` is a position in `genome_names`.

    The genomes' names are sorted, and `order` sorts the rows by genome and name.
    """

    proteins: NDArray[np.void]
    names: list[str]
    genome_names: list[str]
    order: NDArray[np.int64]
    excluded: list[tuple[str, str, str]]  # genome, protein, reason
    qualified: bool = False  # the names start with their genome's

    @classmethod
    def of_release(cls, release: Release) -> Listing:
        proteins = release.proteins()
        positions = np.zeros(len(release.all_genomes), np.int32)
        positions[[genome.id for genome in release.genomes]] = range(len(release.genomes))
        proteins["genome"] = positions[proteins["genome"]]
        excluded = [
            (genome.name, *entry)
            for genome in release.genomes
            if genome.excluded_count
            for entry in release.excluded(genome).items()
        ]
        genome_names = [genome.name for genome in release.genomes]
        order = release.protein_ranks[proteins["id"]].argsort()
        return cls(proteins, release.protein_names(proteins["id"]), genome_names, order, excluded)

    @classmethod
    def of_genomes(cls, genomes: Sequence[Genome]) -> Listing:
        numbers: dict[bytes, int] = {}
        sequences = [numbers.setdefault(s, len(numbers)) for g in genomes for s in g.letters]
        positions = np.repeat(np.arange(len(genomes)), [len(genome.ids) for genome in genomes])
        names = [name for genome in genomes for name in genome.ids]
        return cls(
            _proteins(positions, np.array(sequences)),
            names,
            [genome.name for genome in genomes],
            np.lexsort((np.array(names, object), positions)),
            [(genome.name, *entry) for genome in genomes for entry in genome.excluded.items()],
        )

    @classmethod
    def of_labels(cls, labels: list[str]) -> Listing:
        """Proteins known only by their labels, which are sorted. Each is its own sequence."""
        prefixes = [genome_in(label) or "unknown" for label in labels]
        genome_names, genomes = np.unique(np.array(prefixes, object), return_inverse=True)
        proteins = _proteins(genomes, np.arange(len(labels)))
        order = genomes.argsort(kind="stable")
        return cls(proteins, labels, genome_names.tolist(), order, [], qualified=True)

    def keys(self) -> list[tuple[str, str]]:
        """The genome and name of each protein."""
        genomes = map(self.genome_names.__getitem__, self.proteins["genome"].tolist())
        return list(zip(genomes, self.names, strict=True))

    def labels(self) -> list[str]:
        """One word for each protein."""
        return self.names if self.qualified else [SEPARATOR.join(key) for key in self.keys()]


def _proteins(genomes: NDArray[np.integer], sequences: NDArray[np.integer]) -> NDArray[np.void]:
    proteins = np.empty(len(genomes), LIVE_PROTEIN)
    proteins["id"] = np.arange(len(genomes))
    proteins["genome"], proteins["sequence"] = genomes, sequences
    return proteins
