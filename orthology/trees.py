"""Rooted trees as arrays in preorder, where a parent comes before its children. A root's is -1."""

from __future__ import annotations

import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.core.arrays import offsets_of

Nodes = NDArray[Any]  # of integers

_PLAIN_LABEL = re.compile(r"[^\s()\[\]':;,]*")


def subtree_sizes(parent: Nodes) -> NDArray[np.int64]:
    """Node k's subtree is the nodes `k` to `k + sizes[k] - 1`."""
    sizes, parents = [1] * len(parent), parent.tolist()
    for node in range(len(parents) - 1, 0, -1):
        if parents[node] >= 0:
            sizes[parents[node]] += sizes[node]
    return np.array(sizes, np.int64)


def leaf_ranges(parent: Nodes, is_leaf: NDArray[np.bool_]) -> tuple[Nodes, Nodes]:
    """Where each node's leaves start and stop among all leaves."""
    before = offsets_of(is_leaf)
    return before[:-1], before[np.arange(len(parent)) + subtree_sizes(parent)]


def depths(parent: Nodes, length: NDArray) -> NDArray[np.float64]:
    """Each node's distance from its root."""
    depth, above = np.where(parent < 0, 0.0, length).astype(np.float64), parent.copy()
    while len(nodes := np.flatnonzero(above >= 0)):
        depth[nodes] += depth[above[nodes]]
        above[nodes] = above[above[nodes]]
    return depth


def nearest_marked(parent: Nodes, marked: NDArray[np.bool_]) -> Nodes:
    """For each node the first marked one on its way up, itself included, or else its root."""
    found = np.where(marked | (parent < 0), np.arange(len(parent)), parent)
    while not np.array_equal(found, further := found[found]):
        found = further
    return found


def children_of(parent: Nodes) -> list[list[int]]:
    children: list[list[int]] = [[] for _ in parent]
    for node, above in enumerate(parent.tolist()):
        if above >= 0:
            children[above].append(node)
    return children


def preorder(children: Sequence[Sequence[int]], root: int) -> tuple[Nodes, Nodes]:
    """The nodes in preorder, and their parents as positions in that order."""
    order: list[int] = []
    parent, waiting = [], [(root, -1)]
    while waiting:
        node, above = waiting.pop()
        waiting += [(child, len(order)) for child in reversed(children[node])]
        order.append(node)
        parent.append(above)
    return np.array(order), np.array(parent)


def rerooted(parent: Nodes, node: int) -> tuple[Nodes, Nodes]:
    """The preorder and parents of a tree whose root is moved onto the branch above `node`.

    The new root is called `len(parent)` in the order. An old root with two children is dropped.
    """
    children = [*children_of(parent), [node]]
    below = len(parent)
    while node:
        above = int(parent[node])
        children[above].remove(node)
        children[below] += children[0] if not above and len(children[0]) == 1 else [above]
        node, below = above, above
    return preorder(children, len(parent))


def pruned(parent: Nodes, sizes: Nodes, leaves: NDArray[np.bool_]) -> tuple[Nodes, Nodes]:
    """The nodes that are left of a forest cut down to these leaves, and their new parents."""
    before = offsets_of(leaves)
    alive = before[np.arange(len(parent)) + sizes] > before[:-1]
    forks = np.bincount(parent[alive & (parent >= 0)], minlength=len(parent)) > 1
    nodes = np.flatnonzero(leaves | forks)
    above = nearest_marked(parent, forks)[parent[nodes]]
    return nodes, np.where((parent[nodes] >= 0) & forks[above], nodes.searchsorted(above), -1)


def newick(parent: Nodes, labels: Sequence[str], length: NDArray) -> str:
    """One tree, with no line end."""
    pieces, unclosed = [], [-1]
    parents, lengths = [*parent.tolist(), -1], length.tolist()

    def described(node: int) -> str:
        label = labels[node]
        if not _PLAIN_LABEL.fullmatch(label):
            label = "'" + label.replace("'", "''") + "'"
        return f"{label}:{lengths[node]:.5g}" if node else label

    for node in range(len(parent)):
        if parents[node + 1] == node:
            pieces.append("(")
            unclosed.append(node)
            continue
        pieces.append(described(node))
        while unclosed[-1] != parents[node + 1]:
            pieces.append(")" + described(unclosed.pop()))
        pieces.append("," if node + 1 < len(parent) else ";")
    return "".join(pieces)
