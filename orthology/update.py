"""From a release's families and pairs to its trees, orthogroups and orthologs."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import structlog
from numpy.typing import NDArray

from allkin.core.arrays import concatenate, take
from allkin.families.lineage import number_families
from allkin.families.membership import Membership
from allkin.families.record import Previous
from allkin.orthology.clades import Clades
from allkin.orthology.forest import Forest
from allkin.orthology.gene_tree import GENE_NODE, GeneTree
from allkin.orthology.reconciliation import reconciled_trees
from allkin.orthology.result import FUSION, PLACED
from allkin.orthology.settings import ORTHOLOGY
from allkin.orthology.species import find_species_tree
from allkin.orthology.species_tree import SpeciesTree
from allkin.orthology.unrooted import SCORE
from allkin.protocol.calls import Call, Shared, task_function
from allkin.protocol.runner import Runner
from allkin.store.derived import AnyDerived, Derived
from allkin.store.release import Release
from allkin.store.segments import read_segment
from allkin.store.spool import Spool

log = structlog.get_logger()

_COLUMNS = ("first", "second", "score")


def derive(
    release: Release, settings: dict[str, Any], *, runner: Runner, memory: int, scratch: Path
) -> Derived:
    return find_orthology(release, settings, release.earlier(ORTHOLOGY), runner, memory, scratch)


def find_orthology(
    release: Release,
    settings: dict[str, Any],
    before: Release | None,
    runner: Runner,
    memory: int,
    scratch: Path | None,
) -> Derived:
    """Orthogroups keep their numbers in `before`, and its trees are used where they still hold."""
    earlier = before.derived(ORTHOLOGY) if before else None
    proteins = release.proteins()
    family = np.zeros(release.sequence_count, np.int32)
    family[proteins["sequence"]] = release.family[proteins["id"]]

    forest = Forest(release, family)
    if earlier:
        forest.reuse(earlier.read("branches"), np.empty(0, int))
    built = int(forest.unbuilt.sum())
    with Spool(SCORE, "first", len(family), memory // 8 // SCORE.itemsize, scratch) as scores:
        wanted = Shared(np.where(forest.unbuilt[forest.tree_of], forest.tree_of, -1))
        pieces = release.packed_pairs(_COLUMNS) if built else ()
        for rows in runner.map(Call(scores_within, p, wanted, cost=len(p)) for p in pieces):
            scores.add(rows)
        forest.build(scores, runner)

    species, rooting = _species_tree(forest, settings, runner)
    genes = _reconcile(forest, species, runner)
    arrays = {
        "species_nodes": species.nodes,
        "species_names": np.frombuffer("\n".join(species.names).encode(), np.uint8),
        "branches": forest.branches,
        "gene_nodes": genes.nodes,
        "tree_offsets": np.append(np.flatnonzero(genes.parent < 0), len(genes.nodes)),
        "duplications": genes.count_duplications(len(species.names)),
        "placed": np.empty(0, PLACED),
        "fusions": np.empty(0, FUSION),
        **_orthogroups(release, genes, earlier),
    }
    counts = _counts(release, genes, arrays) | {
        "trees_built": built,
        "trees_reused": int((forest.sizes > 1).sum()) - built,
    }
    return Derived(arrays, {"counts": counts, "rooting": rooting})


@task_function
def scores_within(piece: bytes, tree_of: NDArray[np.int32]) -> NDArray[np.void]:
    pairs = read_segment(piece, _COLUMNS)
    first, second = pairs["first"], pairs["second"]
    trees = tree_of[first]
    return take(pairs, (trees >= 0) & (trees == tree_of[second]) & (first != second)).astype(SCORE)


def _by_genome_id(release: Release, numbers: list[int]) -> NDArray[np.int64]:
    by_id = np.zeros(len(release.all_genomes), np.int64)
    by_id[[genome.id for genome in release.genomes]] = numbers
    return by_id


def _species_tree(
    forest: Forest, settings: dict[str, Any], runner: Runner
) -> tuple[SpeciesTree, dict[str, Any]]:
    names = [genome.name for genome in forest.release.genomes]
    sample = forest.sample(_by_genome_id(forest.release, list(range(len(names)))))
    call = Call(find_species_tree, sample, names, settings["species_tree"], settings["outgroup"])
    species, rooting = runner.call(call)
    for sentence in rooting.pop("unused"):
        log.warning(sentence)
    return species, rooting


def _reconcile(forest: Forest, species: SpeciesTree, runner: Runner) -> GeneTree:
    leaves = [species.node(genome.name) for genome in forest.release.genomes]
    clades = Shared(Clades.of(species.parent, species.length))
    calls = (
        Call(reconciled_trees, batch, clades, cost=len(batch.proteins))
        for batch in forest.batches(_by_genome_id(forest.release, leaves))
    )
    return GeneTree(concatenate(runner.map(calls), GENE_NODE))


def _orthogroups(
    release: Release, genes: GeneTree, earlier: AnyDerived | None
) -> dict[str, NDArray]:
    """They are numbered as families are. One genome has no ancestor, so each tree is one."""
    protein_nodes = np.full(len(release.protein_table), -1, np.int64)
    protein_nodes[genes.protein[genes.leaves]] = genes.leaves
    proteins = release.proteins()
    tops = genes.ancestral_genes(0 if len(release.genomes) > 1 else -1)[
        protein_nodes[proteins["id"]]
    ]
    previous = None
    if earlier:
        numbers, last = earlier.read("orthogroup"), earlier.length("orthogroup_nodes") - 1
        previous = Previous(numbers, np.zeros(0, np.int64), last, 0.0, np.zeros(0, np.int64))
    numbers, _ = number_families(tops, proteins["sequence"], previous)
    orthogroup = np.zeros(release.sequence_count, np.int32)
    orthogroup[proteins["sequence"]] = numbers
    nodes = np.full(max(numbers.max(), previous.last_number if previous else 0) + 1, -1, np.int64)
    nodes[numbers] = tops
    return {"protein_nodes": protein_nodes, "orthogroup": orthogroup, "orthogroup_nodes": nodes}


def _counts(release: Release, genes: GeneTree, arrays: dict[str, NDArray]) -> dict[str, int]:
    table, names = release.protein_table, [genome.name for genome in release.genomes]
    numbers = arrays["orthogroup"][table["sequence"]]
    groups = Membership(numbers, table["genome"], names, release.protein_order)
    fusions = arrays["fusions"]
    _, firsts = np.unique(
        fusions["whole"].astype(np.int64) << 32 | table["genome"][fusions["part"]],
        return_index=True,
    )
    fused, split = np.bincount(fusions["kind"][firsts], minlength=2).tolist()
    return {
        "orthogroups": int((groups.sizes > 1).sum()),
        "proteins_in_orthogroups": int(groups.sizes[groups.sizes > 1].sum()),
        "single_copy_orthogroups": len(groups.single_copy()),
        "ortholog_pairs": genes.count_orthologs(),
        "duplications": int(arrays["duplications"].sum()),
        "placed_proteins": len(arrays["placed"]),
        "fused_genes": fused,
        "split_genes": split,
    }
