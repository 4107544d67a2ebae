"""What a release says of its proteins, by name."""

from collections.abc import Sequence
from functools import cached_property, partial
from itertools import product
from typing import Any, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from allkin.families.record import family_name, family_number
from allkin.orthology.result import FUSION_KINDS, Orthology, orthogroup_name, orthogroup_number
from allkin.query.groups import ProteinGroups, gene_stem
from allkin.query.names import Names
from allkin.query.words import WordSearch
from allkin.store.catalogue import StoredGenome
from allkin.store.columns import (
    Coded,
    CodedColumns,
    Columns,
    Labels,
    coded,
    decoded,
    hit_columns,
    protein_columns,
    qualified_name,
)
from allkin.store.derived import NotDerived
from allkin.store.genome import accessions
from allkin.store.manifest import FAMILIES
from allkin.store.release import Release

_FUSIONS_NOTED = 6


class Catalog:
    """Loads each part on first use, and keeps it. With `genomes`, groups hold only their members.

    A release may lack its families or its orthologs, and then those parts are None.
    """

    def __init__(self, release: Release, genomes: Sequence[StoredGenome] | None = None) -> None:
        self.release = release
        self._genomes = release.genomes if genomes is None else genomes

    def prepare(self) -> None:
        """Load now what the first queries would wait for."""
        parts: list[tuple[object, str]] = [(self, "genes_by_name"), (self, "excluded")]
        parts += [(words, "vocabulary") for words in (self.gene_words, self.product_words)]
        parts += product(self.groups, ("genome_counts", "labels", "by_group"))
        for owner, name in parts:
            getattr(owner, name)
        self.protein_columns(self.names.known_as([]))

    @cached_property
    def names(self) -> Names:
        return Names.of(self.release)

    @cached_property
    def orthology(self) -> Orthology | None:
        return Orthology.of(self.release)

    @cached_property
    def families(self) -> ProteinGroups | None:
        if not self.release.has(FAMILIES):
            return None
        return self._groups("family", self.release.family, family_name, family_number)

    @cached_property
    def orthogroups(self) -> ProteinGroups | None:
        if not self.orthology:
            return None
        numbers = self.orthology.orthogroup
        return self._groups("orthogroup", numbers, orthogroup_name, orthogroup_number)

    def _groups(self, *arguments: Any) -> ProteinGroups:
        return ProteinGroups(self.release, self._genomes, lambda: self.names, *arguments)

    def need_orthology(self) -> Orthology:
        if self.orthology is None:
            raise NotDerived(
                f"Release {self.release.number} has no orthologs. "
                f"`allkin orthologs {self.release.folder}` finds those of the newest."
            )
        return self.orthology

    def need_orthogroups(self) -> ProteinGroups:
        self.need_orthology()
        return cast(ProteinGroups, self.orthogroups)

    def need_families(self) -> ProteinGroups:
        self.release.derived(FAMILIES)
        return cast(ProteinGroups, self.families)

    @property
    def groups(self) -> list[ProteinGroups]:
        """The kinds that the release has."""
        return [groups for groups in (self.families, self.orthogroups) if groups]

    @property
    def pan_genome(self) -> ProteinGroups | None:
        return self.orthogroups or self.families

    def protein_columns(self, proteins: ArrayLike, suffix: str = "") -> Columns:
        """Those of proteins.tsv.gz. What is not known is empty."""
        return decoded(self.coded_protein_columns(proteins, suffix))

    def coded_protein_columns(self, proteins: ArrayLike, suffix: str = "") -> CodedColumns:
        release, names, proteins = self.release, self.names, np.asarray(proteins, np.int64)

        def ids(groups: ProteinGroups | None) -> Coded:
            if groups is None:
                return Coded(Labels.of([""]), np.zeros_like(proteins))
            return Coded(groups.labels, groups.number_of[proteins])

        columns = coded(release, protein_columns(release, proteins)) | {
            "gene": Coded(names.genes, names.gene[proteins]),
            "description": Coded(names.products, names.product[proteins]),
            "length": release.lengths[release.protein_table["sequence"][proteins]],
            "family": ids(self.families),
            "orthogroup": ids(self.orthogroups),
        }
        return {name + suffix: column for name, column in columns.items()}

    def hit_columns(self, pairs: NDArray[np.void]) -> CodedColumns:
        """The second protein of each pair with its alignment, and then what is known of it."""
        alignments = coded(self.release, hit_columns(self.release, pairs))
        return alignments | self.coded_protein_columns(pairs["second"], "2")

    def ortholog_columns(self, protein: int, genome: str | None = None) -> Columns:
        """Its orthologs, in one genome or in all, with the relation as seen from it."""
        proteins, relations = self.need_orthology().orthologs(protein, genome)
        order = self.release.protein_ranks[proteins].argsort()
        relation = np.array(relations, object)[order]
        return self.protein_columns(proteins[order]) | {"relation": relation}

    def orthology_notes(self, protein: int) -> list[str]:
        """Sentences on how it was placed, and on the fused and split genes that it is part of."""
        if not (orthology := self.orthology):
            return []
        name = partial(qualified_name, self.release)
        notes = [
            f"The second look placed it beside {name(row['homolog'])}, at a score of "
            f"{row['score']:.1f}."
            for row in orthology.placed[orthology.placed["protein"] == protein]
        ]
        fusions = orthology.fusions_of(protein)
        notes += [
            f"{FUSION_KINDS[row['kind']].title()} gene: {name(row['part'])} matches residues "
            f"{row['start']}-{row['end']} of {name(row['whole'])}."
            for row in fusions[:_FUSIONS_NOTED]
        ]
        if len(fusions) > _FUSIONS_NOTED:
            notes.append(f"fusions.tsv has {len(fusions) - _FUSIONS_NOTED:,} more such matches.")
        return notes

    # For the look-up

    @cached_property
    def gene_words(self) -> WordSearch:
        return WordSearch(self.names.genes)

    @cached_property
    def product_words(self) -> WordSearch:
        return WordSearch(self.names.products)

    @cached_property
    def genes_by_name(self) -> dict[str, list[int]]:
        """The codes of the gene names that a case-folded name stands for."""
        codes: dict[str, list[int]] = {}
        for code, gene in enumerate(self.names.genes.strings()[1:], 1):
            for name in {gene.casefold(), gene_stem(gene).casefold()}:
                codes.setdefault(name, []).append(code)
        return codes

    @cached_property
    def excluded(self) -> dict[str, list[tuple[str, str, str]]]:
        """By case-folded id or accession: the genome, id and reason of each excluded protein."""
        found: dict[str, list[tuple[str, str, str]]] = {}
        for genome in self.release.genomes:
            for protein, reason in self.release.excluded(genome).items():
                for key in (protein, *accessions(protein)):
                    found.setdefault(key.casefold(), []).append((genome.name, protein, reason))
        return found
