"""One protein in a release."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from allkin.core.arrays import take
from allkin.core.wording import counted
from allkin.families.record import family_name
from allkin.store.columns import named, pair_columns
from allkin.store.memberships import cluster_rows, select_members
from allkin.store.protein_pairs import homologs
from allkin.store.release import Release

_SHOWN = 25


@dataclass(frozen=True)
class Protein:
    genome: str
    id: str
    description: str
    length: int
    family: str
    clusters: list[int]

    @property
    def name(self) -> str:
        return f"{self.genome}|{self.id}"

    def __str__(self) -> str:
        # A description is any text at all, and a terminal would obey its control characters.
        description = "".join(each if each.isprintable() else " " for each in self.description)
        return f"{self.name} ({counted(self.length, 'residue')}) {description}".rstrip()


@dataclass(frozen=True)
class Cluster:
    number: int
    proteins: int
    representatives: list[str]  # empty once their genomes are removed


@dataclass(frozen=True)
class ProteinExplanation:
    protein: Protein
    identical_proteins: int  # besides itself
    family_proteins: int
    family_genomes: int
    clusters: list[Cluster]
    homologs: list[dict[str, Any]]  # rows of the table of pairs, with `family2`; the best first

    def __str__(self) -> str:
        lines = [
            str(self.protein),
            f"Identical to {counted(self.identical_proteins, 'other protein')}.",
            f"Family {self.protein.family}: {counted(self.family_proteins, 'protein')} "
            f"of {counted(self.family_genomes, 'genome')}.",
            "",
            counted(len(self.clusters), "cluster"),
        ]
        for cluster in self.clusters[:_SHOWN]:
            lines.append(
                f"  {cluster.number}: {counted(cluster.proteins, 'protein')}, represented by "
                + (", ".join(cluster.representatives) or "a protein since removed")
            )
        lines += [*_rest(self.clusters), "", counted(len(self.homologs), "homolog")]
        if self.homologs:
            lines.append("     Score    PAM  Identity        Range  Family    Protein")
        for row in self.homologs[:_SHOWN]:
            span = f"{row['start1']}-{row['end1']}"
            lines.append(
                f"{row['score']:10.1f} {row['distance']:6.1f} {row['identity']:9.1%} {span:>12}  "
                f"{row['family2']}  {row['genome2']}|{row['protein2']}{' (biased)' * row['biased']}"
            )
        return "\n".join([*lines, *_rest(self.homologs)])


def _rest(rows: list) -> list[str]:
    return [f"  and {len(rows) - _SHOWN:,} more; --json lists all."] if len(rows) > _SHOWN else []


def describe(release: Release, protein: int) -> Protein:
    sequence = release.protein_table["sequence"][protein]
    members = select_members(release, lambda rows: rows["sequence"] == sequence)
    its = np.isin(members["protein"], (-1, protein))
    return Protein(
        release.genome_of(protein).name,
        release.protein_names([protein])[0],
        release.protein_description(protein),
        int(release.lengths[sequence]),
        family_name(int(release.family[protein])),
        sorted(set(members["cluster"][its].tolist())),
    )


def explain_protein(release: Release, protein: int) -> ProteinExplanation:
    described = describe(release, protein)
    relatives = np.flatnonzero(release.family == release.family[protein])
    pairs = homologs(release, protein)
    columns = named(release, pair_columns(release, pairs))
    columns["family2"] = np.array([family_name(k) for k in release.family[pairs["second"]]])
    rows = zip(*(column.tolist() for column in columns.values()), strict=True)
    return ProteinExplanation(
        described,
        int(release.copy_counts[release.protein_table["sequence"][protein]]) - 1,
        len(relatives),
        len(set(release.protein_table["genome"][relatives].tolist())),
        _clusters(release, described.clusters),
        [dict(zip(columns, row, strict=True)) for row in rows],
    )


def _clusters(release: Release, numbers: list[int]) -> list[Cluster]:
    members = select_members(release, lambda rows: np.isin(rows["cluster"], numbers))
    every = cluster_rows(release, members)
    clusters = []
    for number in numbers:
        rows = take(every, every["cluster"] == number)
        proteins = rows["protein"][rows["representative"]].tolist()
        names = [f"{release.genome_of(k).name}|{release.protein_names([k])[0]}" for k in proteins]
        clusters.append(Cluster(number, len(rows), names))
    return clusters
