"""A release's orthologs, orthogroups and trees. This module loads no kernel."""

from __future__ import annotations

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.core.arrays import runs_up_to, take
from allkin.families.membership import Membership
from allkin.orthology import trees
from allkin.orthology.gene_tree import EVENTS, RELATIONS, SPECIATION, GeneTree
from allkin.orthology.settings import ORTHOLOGY
from allkin.orthology.species_tree import SpeciesTree
from allkin.store.derived import AnyDerived
from allkin.store.layout import NotFound
from allkin.store.release import Release

# The second look put `protein` into the gene tree of `homolog`.
PLACED = np.dtype([("protein", "<i4"), ("homolog", "<i4"), ("score", "<f4")])
# The protein `part` matches the residues `start` to `end` of the protein `whole`.
FUSION = np.dtype(
    [("kind", "i1"), ("whole", "<i4"), ("part", "<i4"), ("start", "<i4"), ("end", "<i4")]
)
FUSION_KINDS = ("fused", "split")

_CHUNK_ROWS = 1 << 19


def orthogroup_name(number: int) -> str:
    return f"OG{number:07d}"


def orthogroup_number(name: str) -> int | None:
    match = re.fullmatch("OG([0-9]{1,9})", name)
    return int(match[1]) if match else None


def fusion_keys(release: Release, rows: NDArray[np.void]) -> NDArray[np.int64]:
    """Equal for the FUSION rows of one gene."""
    return rows["whole"].astype(np.int64) << 32 | release.protein_table["genome"][rows["part"]]


@dataclass(frozen=True)
class Relationship:
    orthologs: bool
    event: str  # at the two proteins' last common node, or "none"
    level: str | None  # that event's node of the species tree
    relation: str | None
    reason: str


@dataclass(frozen=True, eq=False)
class HierarchicalGroups:
    """The genes of one ancestor. Group k has the number k + 1 in `membership`."""

    names: list[str]
    orthogroup: NDArray[np.int32]  # the one at the root that holds it
    membership: Membership

    def __len__(self) -> int:
        return len(self.names)

    def __getitem__(self, group: int) -> NDArray[np.int64]:
        """Its proteins, by genome and then by name."""
        return self.membership.members(group + 1)

    @property
    def offsets(self) -> NDArray[np.int64]:
        return self.membership.by_group.starts[1:]

    @property
    def proteins(self) -> NDArray[np.int64]:
        return self.membership.by_group.targets

    def single_copy(self, missing: int = 0) -> NDArray[np.int64]:
        return self.membership.single_copy(missing) - 1


class Orthology:
    """Proteins are given and returned as their ids in the release."""

    def __init__(self, release: Release, stored: AnyDerived | None = None) -> None:
        self.release = release
        self._stored = stored or release.derived(ORTHOLOGY)

    @classmethod
    def of(cls, release: Release) -> Orthology | None:
        return cls(release) if release.has(ORTHOLOGY) and release.genomes else None

    def counts(self) -> dict[str, int]:
        return dict(self._stored.facts["counts"])

    # The species tree

    @cached_property
    def species_tree(self) -> SpeciesTree:
        names = self._stored.read("species_names").tobytes().decode().split("\n")
        return SpeciesTree(names, self._stored.read("species_nodes"))

    @property
    def rooting(self) -> dict[str, Any]:
        """Its `method`, its `support` if it was inferred, and a `sentence` that tells both."""
        return {
            key: self._stored.facts["rooting"][key] for key in ("method", "support", "sentence")
        }

    @cached_property
    def duplications(self) -> NDArray[np.int64]:
        """On the branch above each node of the species tree."""
        return self._stored.read("duplications")

    # Gene trees

    @cached_property
    def forest(self) -> GeneTree:
        """All the gene trees."""
        return GeneTree(self._stored.read("gene_nodes"))

    @cached_property
    def tree_offsets(self) -> NDArray[np.int64]:
        """Where each tree starts in the forest, and where the last one ends."""
        return self._stored.read("tree_offsets")

    @cached_property
    def _protein_nodes(self) -> NDArray[np.int64]:
        return self._stored.read("protein_nodes")

    def _tree_at(self, node: int) -> tuple[GeneTree, int]:
        """The tree that has this node of the forest, and the node's place in it."""
        tree = int(self.tree_offsets.searchsorted(node, "right"))
        start, stop = self.tree_offsets[tree - 1 : tree + 1].tolist()
        return GeneTree(self._stored.read("gene_nodes", start, stop)), node - start

    def _leaf(self, protein: int) -> tuple[GeneTree, int]:
        found = self._stored.read("protein_nodes", protein, protein + 1)
        if not len(found) or found[0] < 0:
            raise NotFound(f"Release {self.release.number} has no protein {protein}.")
        return self._tree_at(int(found[0]))

    def gene_tree(self, protein: int) -> GeneTree:
        """That of its family, with the proteins that the second look added."""
        return self._leaf(protein)[0]

    def orthogroup_tree(self, number: int) -> GeneTree:
        known = 0 < number < self._stored.length("orthogroup_nodes")
        if not known or (node := int(self._stored.take("orthogroup_nodes", [number])[0])) < 0:
            raise NotFound(f"The project has no orthogroup {orthogroup_name(number)}.")
        tree, node = self._tree_at(node)
        return tree.subtree(node)

    def newick(self, tree: GeneTree) -> str:
        """Leaves are `genome|protein`. An inner node has S or D for its event, and its level."""
        levels, events = self.species_tree.names, ("{}|", "S_{}", "D_{}")
        labels = [
            events[event].format(levels[level])
            for event, level in zip(tree.event.tolist(), tree.level.tolist(), strict=True)
        ]
        names = self.release.protein_names(tree.protein[tree.leaves])
        for leaf, name in zip(tree.leaves.tolist(), names, strict=True):
            labels[leaf] += name
        return trees.newick(tree.parent, labels, tree.length)

    # Groups

    @cached_property
    def orthogroup(self) -> NDArray[np.int32]:
        """Each protein's number; 0 for the dead."""
        return self._stored.read("orthogroup")

    def members(self, number: int) -> NDArray[np.int32]:
        tree = self.orthogroup_tree(number)
        return self._in_order(tree.protein[tree.leaves])

    def _in_order(self, proteins: NDArray) -> NDArray[np.int32]:
        return proteins[self.release.protein_ranks[proteins].argsort()]

    def groups(self, level: str | None = None) -> HierarchicalGroups:
        """At a node of the species tree, by default its root."""
        species, release = self.species_tree, self.release
        level = level or species.names[0]
        genomes = species.genomes_under(level)
        places = np.full(len(release.protein_table), -1, np.int32)
        for place, name in enumerate(genomes):
            places[release.genome(name).proteins] = place
        order = release.protein_order[places[release.protein_order] >= 0]
        genes = self.orthogroup[order]
        if node := species.node(level):
            genes = self.forest.ancestral_genes(node)[self._protein_nodes[order]]
        _, firsts, inverse = np.unique(genes, return_index=True, return_inverse=True)
        roots = self.orthogroup[order[firsts]]
        ranked = np.lexsort((firsts, roots))
        numbers, roots = np.zeros(len(places), np.int32), roots[ranked]
        numbers[order] = ranked.argsort()[inverse] + 1
        names = [orthogroup_name(root) for root in roots.tolist()]
        if node:
            serials = np.arange(len(roots)) - roots.searchsorted(roots) + 1
            names = [f"{name}.{level}.{k}" for name, k in zip(names, serials.tolist(), strict=True)]
        return HierarchicalGroups(names, roots, Membership(numbers, places, genomes, order))

    # Orthologs and paralogs

    def orthologs(
        self, protein: int, genome: str | None = None
    ) -> tuple[NDArray[np.int32], list[str]]:
        """By genome and name, each with its relation: this protein's side first."""
        tree, leaf = self._leaf(protein)
        rows = tree.orthologs(np.array([leaf]))
        if genome is not None:
            genomes = self.release.protein_table["genome"][rows["second"]]
            rows = rows[genomes == self.release.genome(genome).id]
        rows = rows[self.release.protein_ranks[rows["second"]].argsort()]
        return rows["second"], [RELATIONS[k] for k in rows["relation"].tolist()]

    def in_paralogs(self, protein: int, genome: str | None = None) -> NDArray[np.int32]:
        """Its genome's copies that arose after the split from `genome`, or after the last split."""
        (tree, leaf), species = self._leaf(protein), self.species_tree
        own = int(tree.level[leaf])
        split = int(species.parent[own])
        if genome is not None:
            split = species.common_ancestor(own, species.node(self.release.genome(genome).name))
        genes = tree.ancestral_genes(split)
        leaves = tree.leaves[(tree.level[tree.leaves] == own) & (genes[tree.leaves] == genes[leaf])]
        return self._in_order(tree.protein[leaves[leaves != leaf]])

    def relationship(self, one: int, other: int) -> Relationship:
        tree, leaf = self._leaf(one)
        if one == other:
            return Relationship(False, "none", None, None, "They are the same protein.")
        if not len(found := np.flatnonzero(tree.protein == other)):
            reason = "They are not orthologs: they are in different families."
            return Relationship(False, "none", None, None, reason)
        node = max(set(tree.path(leaf)) & set(tree.path(int(found[0]))))
        event, level = int(tree.event[node]), int(tree.level[node])
        name, relation = self.species_tree.names[level], None
        if event == SPECIATION:
            proteins, relations = self.orthologs(one)
            relation = relations[proteins.tolist().index(other)]
            reason = f"They are {relation} orthologs: they parted at the speciation {name}."
        elif self.species_tree.is_leaf[level]:
            reason = f"They are in-paralogs: they parted at a duplication in {name} alone."
        elif level:
            reason = f"They are paralogs: they parted at a duplication on the branch to {name}."
        else:
            reason = (
                "They are paralogs, in different orthogroups: they parted at a duplication before "
                "the common ancestor of all the genomes."
            )
        return Relationship(event == SPECIATION, EVENTS[event], name, relation, reason)

    def scan_orthologs(
        self, genomes: Iterable[str] | None = None, *, of: str | None = None
    ) -> Iterator[NDArray[np.void]]:
        """ORTHOLOG rows, in order of genome and name: each pair once, or all `of` one genome."""
        release, forest = self.release, self.forest
        order = release.protein_order
        if genomes is not None:
            wanted = [release.genome(name).id for name in genomes]
            order = order[np.isin(release.protein_table["genome"][order], wanted)]
        ranks = np.full(len(release.protein_table), -1, np.int64)
        ranks[order] = np.arange(len(order))
        firsts = order if of is None else np.arange(len(ranks))[release.genome(of).proteins]
        firsts = self._in_order(firsts)
        leaves, sizes = self._protein_nodes[firsts], np.bincount(self.orthogroup)
        for run in runs_up_to(sizes[self.orthogroup[firsts]], _CHUNK_ROWS):
            rows = forest.orthologs(leaves[run])
            first, second = ranks[rows["first"]], ranks[rows["second"]]
            keys = take(
                first << 33 | second << 2 | rows["relation"], second > (first if of is None else -1)
            )
            keys.sort()
            rows = np.empty(len(keys), rows.dtype)
            rows["first"], rows["second"] = order[keys >> 33], order[keys >> 2 & 0x7FFFFFFF]
            rows["relation"] = keys & 3
            yield rows

    # Proteins that needed more than their family's tree

    @cached_property
    def placed(self) -> NDArray[np.void]:
        """PLACED rows, in order of protein."""
        return self._stored.read("placed")

    @cached_property
    def fusions(self) -> NDArray[np.void]:
        """FUSION rows. Those of one gene are consecutive, in order of `start`."""
        return self._stored.read("fusions")

    def fusions_of(self, protein: int) -> NDArray[np.void]:
        """The rows of the fused and split genes of which it is the whole or a part."""
        rows, genes = self.fusions, fusion_keys(self.release, self.fusions)
        return rows[np.isin(genes, genes[(rows["whole"] == protein) | (rows["part"] == protein)])]
