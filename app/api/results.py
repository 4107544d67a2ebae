"""A release as Python tables."""

from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np

from allkin.align.pairs import PAIR
from allkin.core.allocation import working_memory
from allkin.core.arrays import concatenate
from allkin.core.wording import counted
from allkin.families.record import family_name
from allkin.reporting.summary import summarise
from allkin.store.columns import Columns, cluster_columns, named, pair_columns, protein_columns
from allkin.store.memberships import CLUSTER_ROW, all_cluster_rows
from allkin.store.protein_pairs import homologs, protein_pairs
from allkin.store.release import Release


class Results:
    """The newest release of the project in `folder`, or the one with that number.

    A table is a dict of NumPy columns, which `pandas.DataFrame` and `polars.DataFrame` both take.
    It has the columns and rows of its file in DIR/results, with numbers that are not rounded.
    """

    def __init__(self, folder: str | PathLike[str], release: int | None = None) -> None:
        self.release = Release.open(folder, release)
        self.folder = self.release.layout.results

    @cached_property
    def summary(self) -> dict[str, Any]:
        return summarise(self.release)

    def pairs(self, genomes: Iterable[str] | None = None) -> Columns:
        """All pairs, or those among some genomes."""
        genomes = [genomes] if isinstance(genomes, str) else genomes
        chunks = protein_pairs(self.release, memory=working_memory(), genomes=genomes)
        return named(self.release, pair_columns(self.release, concatenate(chunks, PAIR)))

    def homologs(self, genome: str, protein: str) -> Columns:
        """One protein's pairs, with it as `protein1`. The best score comes first."""
        pairs = homologs(self.release, self.release.find_protein(genome, protein))
        return named(self.release, pair_columns(self.release, pairs))

    def clusters(self) -> Columns:
        rows = concatenate(all_cluster_rows(self.release, working_memory()), CLUSTER_ROW)
        return named(self.release, cluster_columns(self.release, rows))

    def families(self) -> Columns:
        family, proteins = self.release.family, self.release.protein_order
        proteins = proteins[family[proteins].argsort(kind="stable")]
        names = np.array([family_name(number) for number in family[proteins].tolist()], object)
        return {"family": names, **named(self.release, protein_columns(self.release, proteins))}

    def __repr__(self) -> str:
        return f"Results({str(self.release.folder)!r}, release={self.release.number})"

    def __str__(self) -> str:
        counts = self.summary["counts"]
        return (
            f"Release {self.release.number}: {counted(counts['genomes'], 'genome')}, "
            f"{counted(counts['proteins'], 'protein')}, {counted(counts['pairs'], 'pair')}, "
            f"{counted(counts['families'], 'family', 'families')}. Results are in {self.folder}"
        )
