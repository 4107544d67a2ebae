"""A rooted tree of the genomes."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property, reduce

import numpy as np
from numpy.typing import NDArray

from allkin.orthology import trees
from allkin.store.layout import NotFound

SPECIES_NODE = np.dtype(
    [("parent", "<i4"), ("length", "<f8"), ("support", "<f4"), ("concordance", "<f4")]
)


@dataclass(frozen=True, eq=False)
class SpeciesTree:
    """Its nodes are in preorder. A node's values are those of the branch above it."""

    names: list[str]  # a genome's on each leaf
    nodes: NDArray[np.void]  # SPECIES_NODE

    @property
    def parent(self) -> NDArray[np.int32]:
        return self.nodes["parent"]

    @property
    def length(self) -> NDArray[np.float64]:
        return self.nodes["length"]

    @property
    def support(self) -> NDArray[np.float32]:
        """The chance that a resample of the gene trees prefers the branch, or NaN."""
        return self.nodes["support"]

    @property
    def concordance(self) -> NDArray[np.float32]:
        """The share of the gene trees that have the branch, among those that bear on it."""
        return self.nodes["concordance"]

    @cached_property
    def sizes(self) -> NDArray[np.int64]:
        return trees.subtree_sizes(self.parent)

    @cached_property
    def is_leaf(self) -> NDArray[np.bool_]:
        return self.sizes == 1

    @cached_property
    def _nodes_by_name(self) -> dict[str, int]:
        return {name: node for node, name in enumerate(self.names)}

    def node(self, name: str) -> int:
        if name not in self._nodes_by_name:
            raise NotFound(
                f"The species tree has no node named {name!r}. Its root is {self.names[0]}, and "
                "species_tree.tsv lists the others."
            )
        return self._nodes_by_name[name]

    def level(self, text: str) -> int:
        """The node of this name, or the common ancestor of several that commas separate."""
        names = [text] if text in self._nodes_by_name else map(str.strip, text.split(","))
        return reduce(self.common_ancestor, map(self.node, names))

    def leaves_under(self, node: int) -> NDArray[np.int64]:
        return node + np.flatnonzero(self.is_leaf[node : node + self.sizes[node]])

    def genomes_under(self, name: str) -> list[str]:
        return sorted(self.names[leaf] for leaf in self.leaves_under(self.node(name)))

    def common_ancestor(self, one: int, other: int) -> int:
        while not one <= other < one + self.sizes[one]:
            one = int(self.parent[one])
        return one

    def newick(self) -> str:
        return trees.newick(self.parent, self.names, self.length)
