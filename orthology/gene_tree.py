"""Reconciled gene trees, and the orthologs and groups that they imply.

Two proteins are orthologs if their last common node is a speciation. The children of a speciation
share no genome. A duplication at a level of the species tree holds only genomes under that level,
and its children are different genes of the ancestor there.
"""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from allkin.core.arrays import expand, offsets_of
from allkin.orthology import trees
from allkin.orthology.trees import Nodes

EVENTS = ("leaf", "speciation", "duplication")
LEAF, SPECIATION, DUPLICATION = range(3)
RELATIONS = ("1:1", "1:n", "n:1", "n:m")

# `to_parent` and `to_copy` count nodes backwards, so that trees can be cut out and joined as they
# are. `to_copy` leads from a leaf to the lowest node that holds another protein of its genome.
# Both are 0 where there is no such node.
GENE_NODE = np.dtype(
    [
        ("to_parent", "<i4"),
        ("size", "<i4"),
        ("to_copy", "<i4"),
        ("protein", "<i4"),
        ("level", "<i4"),
        ("length", "<f4"),
        ("event", "i1"),
    ]
)
ORTHOLOG = np.dtype([("first", "<i4"), ("second", "<i4"), ("relation", "i1")])


@dataclass(frozen=True, eq=False)
class GeneTree:
    """One tree in preorder, or several one after another."""

    nodes: NDArray[np.void]  # GENE_NODE

    @cached_property
    def parent(self) -> NDArray[np.int32]:
        steps = self.nodes["to_parent"]
        above = np.arange(len(steps), dtype=np.int32) - steps
        return np.where(steps > 0, np.maximum(above, -1), -1)

    @property
    def length(self) -> NDArray[np.float32]:
        return self.nodes["length"]

    @property
    def protein(self) -> NDArray[np.int32]:
        """-1 on inner nodes."""
        return self.nodes["protein"]

    @property
    def event(self) -> NDArray[np.int8]:
        return self.nodes["event"]

    @property
    def level(self) -> NDArray[np.int32]:
        """A node of the species tree. A duplication happened on the branch above it."""
        return self.nodes["level"]

    @cached_property
    def leaves(self) -> NDArray[np.int64]:
        return np.flatnonzero(self.event == LEAF)

    @cached_property
    def _leaves_before(self) -> NDArray[np.int64]:
        return offsets_of(self.event == LEAF)

    def leaf_ranges(self, nodes: Nodes) -> tuple[Nodes, Nodes]:
        """Where the nodes' leaves start and stop in `leaves`."""
        return self._leaves_before[nodes], self._leaves_before[nodes + self.nodes["size"][nodes]]

    def subtree(self, node: int) -> GeneTree:
        return GeneTree(self.nodes[node : node + self.nodes["size"][node]])

    def of_proteins(self, wanted: NDArray[np.bool_]) -> GeneTree:
        """Cut down to the proteins that are marked by id, for writing: it has no `to_copy`."""
        leaves = (self.protein >= 0) & wanted[self.protein]
        kept, parent = trees.pruned(self.parent, self.nodes["size"], leaves)
        nodes, depth = self.nodes.take(kept), trees.depths(self.parent, self.length)[kept]
        nodes["to_parent"] = np.where(parent < 0, 0, np.arange(len(kept)) - parent)
        nodes["size"] = kept.searchsorted(kept + nodes["size"]) - np.arange(len(kept))
        nodes["length"], nodes["to_copy"] = np.maximum(depth - depth[parent], 0) * (parent >= 0), 0
        return GeneTree(nodes)

    def path(self, node: int) -> list[int]:
        """From the node to its root."""
        path = [node]
        while (node := int(self.parent[node])) >= 0:
            path.append(node)
        return path

    def ancestral_genes(self, level: int) -> Nodes:
        """For each node under the level, the top node of the gene that it descends from."""
        older = (self.event == DUPLICATION) & (self.level <= level)
        return trees.nearest_marked(self.parent, older[self.parent])

    def orthologs(self, leaves: Nodes) -> NDArray[np.void]:
        """ORTHOLOG rows that have one of these leaves first, in no order."""
        steps: list[Nodes] = [np.empty((3, 0), np.int64)]
        nodes = leaves
        while len(nodes):
            inside = self.parent[nodes] >= 0
            leaves, below = leaves[inside], nodes[inside]
            nodes = self.parent[below]
            steps.append(np.array((leaves, below, nodes))[:, self.event[nodes] == SPECIATION])
        leaves, below, nodes = np.concatenate(steps, axis=1)
        (start, stop), (own_start, own_stop) = self.leaf_ranges(nodes), self.leaf_ranges(below)
        runs, places = expand(
            np.concatenate((start, own_stop)), np.concatenate((own_start - start, stop - own_stop))
        )
        proteins, copies = self._leaf_columns
        own, nodes = np.tile(self._leaves_before[leaves], 2), np.tile(nodes, 2)
        rows = np.empty(len(runs), ORTHOLOG)
        rows["first"], rows["second"] = proteins[own][runs], proteins[places]
        rows["relation"] = (2 * (copies[own] > nodes))[runs] + (copies[places] > nodes[runs])
        return rows

    @cached_property
    def _leaf_columns(self) -> tuple[Nodes, Nodes]:
        """Each leaf's protein, and its lowest node with another of its genome, or -1."""
        steps = self.nodes["to_copy"][self.leaves]
        return self.protein[self.leaves], np.where(steps > 0, self.leaves - steps, -1)

    def count_orthologs(self) -> int:
        start, stop = self.leaf_ranges(np.arange(len(self.nodes)))
        squares, speciations = (stop - start) ** 2, self.event == SPECIATION
        below = speciations[self.parent] & (self.parent >= 0)
        return int(squares[speciations].sum() - squares[below].sum()) // 2

    def count_duplications(self, levels: int) -> NDArray[np.int64]:
        """By level. A node with k children stands for k - 1."""
        duplications = self.event == DUPLICATION
        parents = self.parent[duplications[self.parent] & (self.parent >= 0)]
        copies = np.bincount(self.level[parents], minlength=levels)
        return copies - np.bincount(self.level[duplications], minlength=levels)
