"""A release as Python tables."""

from collections.abc import Iterable
from functools import cached_property
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.align.pairs import PAIR
from allkin.core.allocation import working_memory
from allkin.core.arguments import listed
from allkin.core.arrays import concatenate
from allkin.core.wording import counted
from allkin.orthology.result import RELATIONS
from allkin.query.catalog import Catalog
from allkin.query.groups import ProteinGroups
from allkin.query.lookup import find
from allkin.reporting.summary import summarise, written_summary
from allkin.store.columns import Columns, cluster_columns, named, pair_columns, protein_columns
from allkin.store.layout import NotFound
from allkin.store.memberships import CLUSTER_ROW, all_cluster_rows
from allkin.store.protein_pairs import homologs, protein_pairs
from allkin.store.release import Release

Genomes = str | Iterable[str] | None


class Results:
    """The newest release of the project in `folder`, or the one with that number.

    A table is a dict of NumPy columns, which `pandas.DataFrame` and `polars.DataFrame` both take.
    It has the columns and rows of its file in DIR/results, with numbers that are not rounded.
    """

    def __init__(self, folder: str | PathLike[str], release: int | None = None) -> None:
        self.release = Release.open(folder, release)
        self.folder = self.release.layout.results
        self._catalog = Catalog(self.release)

    @cached_property
    def summary(self) -> dict[str, Any]:
        return summarise(self.release, self._catalog)

    # Proteins

    def proteins(self, genomes: Genomes = None) -> Columns:
        """Each protein's gene, description, length, family and orthogroup."""
        release, proteins = self.release, self.release.protein_order
        if genomes is not None:
            chosen = [release.genome(name).id for name in listed(genomes)]
            proteins = proteins[np.isin(release.protein_table["genome"][proteins], chosen)]
        return self._catalog.protein_columns(proteins)

    def find(self, text: str, genome: str | None = None) -> Columns:
        """The rows of `proteins` for an id, accession, gene name, description or group's id.

        If there are none, the error suggests near names.
        """
        return self._catalog.protein_columns(self._find(text, genome))

    def sequence(self, genome: str, protein: str) -> str:
        return self.release.protein_letters(self.release.find_protein(genome, protein)).decode()

    def sequences(self, text: str | None = None, genome: str | None = None) -> Columns:
        """Those of the proteins that `find` finds. Without `text`, those of a genome or of all."""
        release = self.release
        proteins: NDArray[np.integer] = release.protein_order
        if text is not None:
            proteins = self._find(text, genome)
        elif genome is not None:
            ids = release.genome(genome).proteins
            proteins = proteins[(proteins >= ids.start) & (proteins < ids.stop)]
        letters = np.array([each.decode() for each in release.letters_of(proteins)], object)
        return self._named(proteins) | {"sequence": letters}

    def _find(self, text: str, genome: str | None) -> NDArray[np.integer]:
        found = find(self._catalog, text, genome)
        if not len(found.proteins):
            raise NotFound(found.reason)
        return found.proteins

    def _named(self, proteins: NDArray[np.integer], suffix: str = "") -> Columns:
        return named(self.release, protein_columns(self.release, proteins, suffix))

    # Homologs

    def pairs(self, genomes: Genomes = None) -> Columns:
        """All pairs, or those among some genomes."""
        genomes = None if genomes is None else listed(genomes)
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
        return self._members(self._catalog.need_families())

    def family_summary(self) -> Columns:
        """Each family's consensus name, sizes, pan-genome class and representative."""
        return self._catalog.need_families().columns()

    def _members(self, groups: ProteinGroups) -> Columns:
        proteins = groups.by_group.targets
        return {groups.kind: groups.labels.take(groups.number_of[proteins])} | self._named(proteins)

    # Orthologs

    def orthogroups(self, level: str | None = None) -> Columns:
        """Every protein with its orthogroup at the species tree's root, or at the node `level`."""
        if level is None:
            return self._members(self._catalog.need_orthogroups())
        groups = self._catalog.need_orthology().groups(level)
        names = np.array(groups.names, object).repeat(np.diff(groups.offsets))
        return {"orthogroup": names} | self._named(groups.proteins)

    def orthogroup_summary(self) -> Columns:
        """Each orthogroup's consensus name, sizes, pan-genome class and representative."""
        return self._catalog.need_orthogroups().columns()

    def orthologs(self, genomes: Genomes = None) -> Columns:
        """All pairs of orthologs, or those among some genomes."""
        genomes = None if genomes is None else listed(genomes)
        chunks = list(self._catalog.need_orthology().scan_orthologs(genomes))
        first, second, relation = (
            np.concatenate([np.empty(0, np.int32), *(chunk[name] for chunk in chunks)])
            for name in ("first", "second", "relation")
        )
        relations = np.array(RELATIONS, object)[relation]
        return self._named(first, "1") | self._named(second, "2") | {"relation": relations}

    def orthologs_of(self, genome: str, protein: str, target: str | None = None) -> Columns:
        """One protein's orthologs in the genome `target` or in all, as rows of `proteins`.

        The `relation` is as seen from the protein.
        """
        return self._catalog.ortholog_columns(self.release.find_protein(genome, protein), target)

    def species_tree(self) -> str:
        """In Newick."""
        return self._catalog.need_orthology().species_tree.newick()

    def gene_tree(self, orthogroup: str) -> str:
        """In Newick."""
        groups = self._catalog.need_orthogroups()
        number = groups.number(orthogroup) or 0
        if not len(groups.members(number)):
            raise NotFound(f"The release has no orthogroup {orthogroup!r}.")
        orthology = self._catalog.need_orthology()
        return orthology.newick(orthology.orthogroup_tree(number))

    def __repr__(self) -> str:
        return f"Results({str(self.release.folder)!r}, release={self.release.number})"

    def __str__(self) -> str:
        written = written_summary(self.release)
        is_own = written.get("fingerprint") == self.release.fingerprint
        counts = (written if is_own else self.summary)["counts"]
        nouns = {
            "genomes": "genome",
            "proteins": "protein",
            "pairs": "pair",
            "families": "family",
            "orthogroups": "orthogroup",
        }
        figures = [counted(counts[key], noun, key) for key, noun in nouns.items() if key in counts]
        return f"Release {self.release.number}: {', '.join(figures)}. Results are in {self.folder}"
