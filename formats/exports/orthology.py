"""Orthologs, orthogroups and trees as tables, as Newick, and in OrthoFinder's layouts."""

import csv
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from io import TextIOWrapper
from itertools import chain, groupby, pairwise
from operator import itemgetter
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.core.adjacency import Adjacency
from allkin.core.arrays import concatenate
from allkin.families.membership import Membership
from allkin.families.record import family_name
from allkin.formats.exports.selection import Selection
from allkin.formats.text import open_output
from allkin.orthology.gene_tree import ORTHOLOG, RELATIONS
from allkin.orthology.result import FUSION_KINDS, Orthology, orthogroup_name
from allkin.protocol.runner import Runner
from allkin.store.columns import Coded, CodedColumns, Labels, genome_labels, protein_labels
from allkin.store.release import Release
from allkin.store.text_tables import write_columns, write_rows, write_table

ORTHOLOGS = "orthologs.tsv.gz"


def orthology_tables(
    release: Release, orthology: Orthology, runner: Runner, genomes: Sequence[str] | None = None
) -> list[tuple[str, int, Callable[[Path], None]]]:
    """Each file's name, its rows at most, and what writes it. `genomes` limits the orthologs."""
    species, placed, fusions = orthology.species_tree, orthology.placed, orthology.fusions

    def write_newick(path: Path) -> None:
        path.write_text(species.newick() + "\n", "utf-8")

    def write_placed(path: Path) -> None:
        groups = map(orthogroup_name, orthology.orthogroup[placed["protein"]].tolist())
        columns = {
            **_protein_columns(release, placed["protein"], "{}"),
            "orthogroup": Coded(Labels.of(groups), np.arange(len(placed))),
            **_protein_columns(release, placed["homolog"], "homolog_{}"),
            "score": placed["score"],
        }
        write_columns(path, columns, runner)

    def write_fusions(path: Path) -> None:
        columns = {
            "kind": Coded(Labels.of(FUSION_KINDS), fusions["kind"]),
            **_protein_columns(release, fusions["whole"], "{}"),
            **_protein_columns(release, fusions["part"], "part_{}"),
            **{name: fusions[name] for name in ("start", "end")},
        }
        write_columns(path, columns, runner)

    pairs = orthology.counts()["ortholog_pairs"]
    return [
        ("species_tree.nwk", 1, write_newick),
        ("species_tree.tsv", len(species.names), partial(_write_branches, orthology)),
        ("placed.tsv", len(placed), write_placed),
        ("fusions.tsv", len(fusions), write_fusions),
        (ORTHOLOGS, pairs, partial(_write_orthologs, orthology, genomes, runner)),
    ]


def _protein_columns(release: Release, proteins: NDArray, title: str) -> CodedColumns:
    genomes = release.protein_table["genome"][proteins]
    return {
        title.format("genome"): Coded(genome_labels(release), genomes),
        title.format("protein"): Coded(protein_labels(release), proteins),
    }


def _write_branches(orthology: Orthology, path: Path) -> None:
    species = orthology.species_tree
    support = species.support.copy()
    support[0] = np.nan if orthology.rooting["support"] is None else orthology.rooting["support"]

    def share(value: float) -> str:
        return "NA" if np.isnan(value) else f"{value:.2f}"

    rows = (
        (
            name,
            species.names[species.parent[node]] if node else "",
            str(len(species.leaves_under(node))),
            f"{species.length[node]:.5g}",
            share(support[node]),
            share(species.concordance[node]),
            str(orthology.duplications[node]),
        )
        for node, name in enumerate(species.names)
    )
    header = "node", "parent", "genomes", "length", "support", "concordance", "duplications"
    write_rows(path, header, rows)


def _write_orthologs(
    orthology: Orthology, genomes: Iterable[str] | None, runner: Runner, path: Path
) -> None:
    release = orthology.release
    genome_of, labels = (
        release.protein_table["genome"],
        (genome_labels(release), protein_labels(release)),
    )
    header = "genome1", "protein1", "genome2", "protein2", "relation"
    chunks = (
        [
            genome_of[rows["first"]],
            rows["first"],
            genome_of[rows["second"]],
            rows["second"],
            rows["relation"],
        ]
        for rows in orthology.scan_orthologs(genomes)
    )
    columns = zip(header, (*labels, *labels, Labels.of(RELATIONS)), strict=True)
    write_table(path, list(columns), chunks, runner)


def write_orthologs(selection: Selection, orthology: Orthology, path: Path) -> None:
    _write_orthologs(orthology, _names(selection), selection.runner, path)


def write_gene_trees(selection: Selection, orthology: Orthology, folder: Path) -> None:
    """A file for each tree of two or more proteins, named after its largest family."""
    forest = orthology.forest.of_proteins(selection.genome_places >= 0)
    family = selection.release.family
    sizes = np.bincount(family)
    for root in np.flatnonzero((forest.parent < 0) & (forest.protein < 0)).tolist():
        tree = forest.subtree(root)
        families = np.unique(family[tree.protein[tree.leaves]])
        path = folder / f"{family_name(families[sizes[families].argmax()])}.nwk"
        path.write_text(orthology.newick(tree) + "\n", "utf-8")


# OrthoFinder's layouts


def _names(selection: Selection) -> list[str]:
    return [genome.name for genome in selection.genomes]


def _shared_orthogroups(selection: Selection, orthology: Orthology) -> Membership:
    order = selection.release.protein_order
    order = order[selection.genome_places[order] >= 0]
    numbers = orthology.orthogroup[order]
    order = order[np.bincount(numbers)[numbers] > 1]
    return Membership(orthology.orthogroup, selection.genome_places, _names(selection), order)


def _write_csv(path: Path, header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    with TextIOWrapper(open_output(path), "utf-8", newline="") as file:
        csv.writer(file, delimiter="\t").writerows(chain([header], rows))


def write_orthogroups(selection: Selection, orthology: Orthology, path: Path) -> None:
    """Orthogroups.tsv, which has no singletons."""
    groups = _shared_orthogroups(selection, orthology)

    def row(number: int) -> list[str]:
        proteins = groups.members(number)
        names = selection.release.protein_names(proteins)
        borders = groups.genome_of[proteins].searchsorted(np.arange(len(selection.genomes) + 1))
        cells = (", ".join(names[start:stop]) for start, stop in pairwise(borders.tolist()))
        return [orthogroup_name(number), *cells]

    _write_csv(path, ["Orthogroup", *groups.genome_names], map(row, groups.numbers.tolist()))


def write_orthofinder_orthologues(selection: Selection, orthology: Orthology, folder: Path) -> None:
    """Orthologues_A/A__v__B.tsv for each A and B. A row has proteins that are all orthologs."""
    release, names = selection.release, _names(selection)
    labels = protein_labels(release).strings()
    for own, genome in enumerate(names):
        chunks = orthology.scan_orthologs(names, of=genome)
        rows = concatenate(chunks, ORTHOLOG)
        by_genome = Adjacency.of(
            selection.genome_places[rows["second"]], np.arange(len(rows)), len(names)
        )
        (files := folder / f"Orthologues_{genome}").mkdir()
        for other in (k for k in range(len(names)) if k != own):
            pairs = rows[["first", "second"]].take(by_genome.targets_of(other)).tolist()
            sets: dict[tuple[int, ...], list[int]] = {}
            for first, partners in groupby(pairs, itemgetter(0)):
                sets.setdefault(tuple(second for _, second in partners), []).append(first)
            lines = sorted(
                (
                    orthogroup_name(orthology.orthogroup[firsts[0]]),
                    *(", ".join(labels[k] for k in side) for side in (firsts, seconds)),
                )
                for seconds, firsts in sets.items()
            )
            path = files / f"{genome}__v__{names[other]}.tsv"
            _write_csv(path, ["Orthogroup", genome, names[other]], lines)
