"""From a release's families and pairs to its trees, orthogroups and orthologs."""

from __future__ import annotations

from pathlib import Path
from typing import Any

import numpy as np
import structlog
from numpy.typing import NDArray

from allkin.core.arrays import concatenate
from allkin.families.lineage import number_families
from allkin.families.membership import Membership
from allkin.families.record import Previous
from allkin.orthology.clades import Clades
from allkin.orthology.forest import Forest
from allkin.orthology.gene_tree import GENE_NODE, GeneTree
from allkin.orthology.joined_families import JoinedFamilies
from allkin.orthology.reconciliation import reconciled_trees
from allkin.orthology.result import fusion_keys
from allkin.orthology.scans import tree_scores, within_trees
from allkin.orthology.settings import ORTHOLOGY
from allkin.orthology.species import find_species_tree
from allkin.orthology.species_tree import SpeciesTree
from allkin.orthology.unrooted import SCORE
from allkin.protocol.calls import Call, Shared
from allkin.protocol.runner import Runner
from allkin.store.derived import Derived
from allkin.store.release import Release
from allkin.store.spool import Spool

log = structlog.get_logger()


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
    """Orthogroups keep their numbers in `before`, and its work is used where it still holds."""
    earlier = before.derived(ORTHOLOGY) if before else None
    if not release.genomes:
        numbers = earlier.length("orthogroup_nodes") if earlier else 1
        return Derived({"orthogroup_nodes": np.full(numbers, -1)})
    joined = JoinedFamilies.of(release, before, runner, memory, scratch)
    forest = Forest(release, joined.labels, joined.proteins_by_leaf())
    if before and before.genomes:
        forest.reuse(before.derived(ORTHOLOGY).read("branches"), joined.changed)
    built = int(forest.unbuilt.sum())
    with Spool(
        SCORE, "first", release.sequence_count, memory // 8 // SCORE.itemsize, scratch
    ) as scores:
        if built:
            wanted = np.where(forest.unbuilt[forest.tree_of], forest.tree_of, -1)
            for rows in tree_scores(release, wanted, runner):
                scores.add(rows)
            scores.add(within_trees(joined.weak_scores(), wanted))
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
        **joined.arrays(),
        **_orthogroups(release, genes, before),
    }
    arrays["placed"] = joined.placed(arrays["orthogroup"])
    counts = _counts(release, genes, arrays) | {
        "trees_built": built,
        "trees_reused": int((forest.sizes > 1).sum()) - built,
    }
    return Derived(arrays, {"counts": counts, "rooting": rooting})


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
    leaf_of = _by_genome_id(forest.release, [species.node(g.name) for g in forest.release.genomes])
    clades = Shared(Clades.of(species.parent, species.length))
    calls = (
        Call(reconciled_trees, batch, clades, cost=len(batch.proteins))
        for batch in forest.batches(leaf_of)
    )
    proteins = forest.proteins_outside()
    alone = np.zeros(len(proteins), GENE_NODE)
    alone["size"], alone["protein"] = 1, proteins
    alone["level"] = leaf_of[forest.release.protein_table["genome"][proteins]]
    return GeneTree(concatenate([*runner.map(calls), alone], GENE_NODE))


def _orthogroups(release: Release, genes: GeneTree, before: Release | None) -> dict[str, NDArray]:
    """They are numbered as families are. One genome has no ancestor, so each tree is one."""
    protein_nodes = np.full(len(release.protein_table), -1, np.int64)
    protein_nodes[genes.protein[genes.leaves]] = genes.leaves
    proteins = release.proteins()
    level = 0 if len(release.genomes) > 1 else -1
    tops = genes.ancestral_genes(level)[protein_nodes[proteins["id"]]]
    previous = _numbering(before) if before else None
    numbers, _ = number_families(tops, proteins["sequence"], previous, proteins["id"])
    orthogroup = np.zeros(len(protein_nodes), np.int32)
    orthogroup[proteins["id"]] = numbers
    last = max(numbers.max(initial=0), previous.last_number if previous else 0)
    nodes = np.full(last + 1, -1, np.int64)
    nodes[numbers] = tops
    return {"protein_nodes": protein_nodes, "orthogroup": orthogroup, "orthogroup_nodes": nodes}


def _numbering(release: Release) -> Previous:
    stored, proteins = release.derived(ORTHOLOGY), release.proteins()
    numbers = stored.read("orthogroup") if release.genomes else np.zeros(0, np.int32)
    by_sequence, nothing = np.zeros(release.sequence_count, np.int32), np.zeros(0, np.int64)
    np.maximum.at(by_sequence, proteins["sequence"], numbers[proteins["id"]])
    return Previous(
        by_sequence, nothing, stored.length("orthogroup_nodes") - 1, 0.0, nothing, numbers
    )


def _counts(release: Release, genes: GeneTree, arrays: dict[str, NDArray]) -> dict[str, int]:
    table, names = release.protein_table, [genome.name for genome in release.genomes]
    groups = Membership(arrays["orthogroup"], table["genome"], names, release.protein_order)
    fusions = arrays["fusions"]
    _, firsts = np.unique(fusion_keys(release, fusions), return_index=True)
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
