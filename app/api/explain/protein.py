"""One protein in a release."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from allkin.api.explain.text import SHOWN, group_line, homolog_lines, printable, rest, title
from allkin.core.arrays import take
from allkin.core.wording import counted
from allkin.formats.inputs.headers import annotate
from allkin.query.catalog import Catalog
from allkin.query.groups import ProteinGroups
from allkin.query.placement import why_no_homolog
from allkin.store.catalogue import StoredGenome
from allkin.store.columns import decoded, named, protein_columns, qualified_name, records
from allkin.store.memberships import cluster_rows, select_members
from allkin.store.protein_pairs import homologs
from allkin.store.release import Release

Row = dict[str, Any]


@dataclass(frozen=True)
class ExplainedProtein:
    genome: str
    id: str
    description: str  # its whole header after the id
    gene: str
    product: str
    locus_tag: str
    position: str
    length: int
    family: str
    orthogroup: str
    clusters: list[int]  # empty unless they were asked for

    @property
    def name(self) -> str:
        return f"{self.genome}|{self.id}"

    def __str__(self) -> str:
        words = self.name, f"({counted(self.length, 'residue')})", self.gene, self.product
        return printable(" ".join(filter(None, words)))


@dataclass(frozen=True)
class Cluster:
    number: int
    proteins: int
    representatives: list[str]  # empty once their genomes are removed


@dataclass(frozen=True)
class ProteinExplanation:
    protein: ExplainedProtein
    identical_proteins: int  # besides itself
    family_proteins: int
    family_genomes: int
    groups: list[Row]  # the rows of its orthogroup and family in their summaries
    orthologs: list[Row] | None  # rows of the table of proteins, with `relation`
    in_paralogs: list[Row] | None  # both are None if the release has no orthologs
    homologs: list[Row]  # rows of the table of pairs, with what is known of `protein2`
    notes: list[str]
    clusters: list[Cluster] | None  # None unless they were asked for

    def __str__(self) -> str:
        lines = [str(self.protein)]
        if place := "  ".join(filter(None, (self.protein.locus_tag, self.protein.position))):
            lines += [printable(place)] * (place != self.protein.id)
        if self.identical_proteins:
            lines.append(f"Identical to {counted(self.identical_proteins, 'other protein')}.")
        lines += [*map(group_line, self.groups), *self.notes]
        if self.orthologs is not None:
            genomes = len({row["genome"] for row in self.orthologs})
            where = f" in {counted(genomes, 'genome')}" * bool(genomes)
            lines += ["", counted(len(self.orthologs), "ortholog") + where]
            lines += [f"  {row['relation']}  {title(row)}" for row in self.orthologs[:SHOWN]]
            lines += rest(len(self.orthologs))
        if self.in_paralogs:
            lines += ["", counted(len(self.in_paralogs), "in-paralog")]
            lines += [f"  {title(row)}" for row in self.in_paralogs[:SHOWN]]
            lines += rest(len(self.in_paralogs))
        lines += ["", counted(len(self.homologs), "homolog")]
        if self.homologs:
            lines += homolog_lines(self.homologs[:SHOWN], len(self.homologs))
        if self.clusters is not None:
            lines += ["", counted(len(self.clusters), "cluster")]
            for cluster in self.clusters[:SHOWN]:
                lines.append(
                    f"  {cluster.number}: {counted(cluster.proteins, 'protein')}, represented by "
                    + (", ".join(cluster.representatives) or "a protein since removed")
                )
            lines += rest(len(self.clusters))
        return "\n".join(lines)


def describe(catalog: Catalog, protein: int, *, clusters: bool) -> ExplainedProtein:
    (row,) = records(catalog.protein_columns([protein]))
    stated = {name: [value] for name, value in catalog.release.annotation(protein).items()}
    (header,) = stated.pop("description")
    annotation = annotate([row["protein"]], [header], stated)
    return ExplainedProtein(
        row["genome"],
        row["protein"],
        header,
        row["gene"],
        row["description"],
        annotation["locus_tag"][0],
        annotation["position"][0],
        row["length"],
        row["family"],
        row["orthogroup"],
        _cluster_numbers(catalog.release, protein) if clusters else [],
    )


def explain_protein(
    catalog: Catalog, protein: int, genome: StoredGenome | None, *, clusters: bool
) -> ProteinExplanation:
    """With `genome`, only its orthologs and homologs there are listed."""
    release, described = catalog.release, describe(catalog, protein, clusters=clusters)
    pairs = homologs(release, protein)
    notes = [] if len(pairs) else [_why_no_homolog(release, protein)]
    if genome:
        pairs = take(pairs, release.protein_table["genome"][pairs["second"]] == genome.id)
    first = named(release, protein_columns(release, pairs["first"], "1"))
    groups = {each.kind: _group_row(each, protein) for each in reversed(catalog.groups)}

    orthologs = in_paralogs = None
    if orthology := catalog.orthology:
        name = genome.name if genome else None
        orthologs = records(catalog.ortholog_columns(protein, name))
        in_paralogs = records(catalog.protein_columns(orthology.in_paralogs(protein, name)))
        notes += catalog.orthology_notes(protein)
    return ProteinExplanation(
        described,
        int(release.copy_counts[release.protein_table["sequence"][protein]]) - 1,
        groups.get("family", {}).get("proteins", 0),
        groups.get("family", {}).get("genomes", 0),
        list(groups.values()),
        orthologs,
        in_paralogs,
        records(first | decoded(catalog.hit_columns(pairs))),
        notes,
        _clusters(release, described.clusters) if clusters else None,
    )


def _group_row(groups: ProteinGroups, protein: int) -> Row:
    return records(groups.only([groups.number_of[protein]]).columns())[0]


def _why_no_homolog(release: Release, protein: int) -> str:
    """From the stored pairs alone, which lack most biased ones unless the project keeps them."""
    sequence = int(release.protein_table["sequence"][protein])
    pairs = release.pairs_of(sequence)
    pairs = take(pairs, pairs["second"] != sequence)
    residues = release.sequences_of([sequence]).residues
    rule = release.settings.rule
    if reason := why_no_homolog(release, residues, pairs.take((-pairs["score"]).argsort())):
        return reason
    biased = ", but for any that match only in composition" * (not rule.keep_biased)
    return f"No protein reaches the least score, {rule.min_score:g}{biased}."


def _cluster_numbers(release: Release, protein: int) -> list[int]:
    sequence = release.protein_table["sequence"][protein]
    members = select_members(release, lambda rows: rows["sequence"] == sequence)
    return sorted(set(members["cluster"][np.isin(members["protein"], (-1, protein))].tolist()))


def _clusters(release: Release, numbers: list[int]) -> list[Cluster]:
    members = select_members(release, lambda rows: np.isin(rows["cluster"], numbers))
    every = cluster_rows(release, members)
    clusters = []
    for number in numbers:
        rows = take(every, every["cluster"] == number)
        proteins = rows["protein"][rows["representative"]].tolist()
        clusters.append(Cluster(number, len(rows), [qualified_name(release, k) for k in proteins]))
    return clusters
