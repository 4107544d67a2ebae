"""Undirected weighted graphs in compressed rows, and their connected components."""

from __future__ import annotations

from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.core.adjacency import Adjacency
from allkin.core.arrays import expand, offsets_of
from allkin.core.jit import helper, kernel
from allkin.core.scatter import scatter

# Each pair of nodes occurs once, either way round. `first == second` weighs a node's own copies.
EDGE = np.dtype([("first", "<i4"), ("second", "<i4"), ("weight", "<f4")])

Edges = NDArray[np.void]
Floats = NDArray[np.float32]
Integers = NDArray[np.int64]


class Rows(NamedTuple):
    """`nodes[k]` has the edges `offsets[k]` to `offsets[k + 1] - 1`, in order of neighbour."""

    nodes: Integers
    offsets: Integers
    neighbours: NDArray[np.int32]
    weights: Floats

    def sources(self) -> Integers:
        """The node that each edge starts from."""
        return np.repeat(self.nodes, np.diff(self.offsets))


@dataclass(frozen=True, eq=False)
class AnyGraph(ABC):
    """Node n is the sequence `ids[n]`, and those ascend.

    It stands for `copies[n]` identical proteins, and `own[n]` is its weight against itself.
    """

    ids: Integers
    copies: Integers
    own: Floats

    @abstractmethod
    def bands(self) -> Iterator[Rows]:
        """All rows, in consecutive runs that fit in memory."""

    @abstractmethod
    def rows_of(self, nodes: Integers) -> Rows: ...

    @abstractmethod
    def degrees(self) -> Integers: ...

    @abstractmethod
    def _breadth_first(self) -> tuple[Integers, Integers]:
        """The nodes and sizes of its Components."""

    def loops(self) -> Floats:
        """As in mcl, a loop weighs what the heaviest edge does. Copies are joined by the same."""
        loops = np.where(self.copies > 1, self.own, 0)
        for rows in self.bands():
            linked = np.flatnonzero(np.diff(rows.offsets))
            heaviest = np.maximum.reduceat(rows.weights, rows.offsets[linked])
            loops[rows.nodes[linked]] = np.maximum(loops[rows.nodes[linked]], heaviest)
        return loops

    def components(self) -> Components:
        """The connected components of two or more nodes."""
        nodes, sizes = self._breadth_first()
        digests, loop_bits = np.zeros(len(self.ids), np.int64), self.loops().view(np.uint32)
        for rows in self.bands():
            _digest(rows, rows.weights.view(np.uint32), self.ids, self.copies, loop_bits, digests)
        return Components(nodes, sizes, np.add.reduceat(digests[nodes], offsets_of(sizes)[:-1]))


@dataclass(frozen=True, eq=False)
class Graph(AnyGraph):
    """One that is in memory."""

    rows: Rows

    @classmethod
    def from_edges(cls, chunks: Sequence[Edges], copies: Integers) -> Graph:
        """The same graph for any order and orientation of the EDGE records.

        `copies` is by sequence. The nodes are the sequences that have an edge.
        """
        present = np.zeros(len(copies), np.bool_)
        for edges in chunks:
            present[edges["first"]] = present[edges["second"]] = True
        ids, node_of = np.flatnonzero(present), np.cumsum(present, dtype=np.int32) - 1
        own = np.zeros(len(ids), np.float32)
        pieces = [each[at : at + _PIECE] for each in chunks for at in range(0, len(each), _PIECE)]
        offsets, packed = Adjacency.gather(
            lambda: (_both_ways(edges, node_of, own) for edges in pieces),
            len(ids),
            np.int64,
            place=scatter,
        )
        neighbours, weights = np.empty(len(packed), np.int32), np.empty(len(packed), np.float32)
        _transpose(offsets, packed, offsets.copy(), neighbours, weights.view(np.uint32))
        return cls(ids, copies[ids], own, Rows(np.arange(len(ids)), offsets, neighbours, weights))

    def bands(self) -> Iterator[Rows]:
        yield self.rows

    def rows_of(self, nodes: Integers) -> Rows:
        _, offsets, neighbours, weights = self.rows
        counts = offsets[nodes + 1] - offsets[nodes]
        places = expand(offsets[nodes], counts)[1]
        return Rows(nodes, offsets_of(counts), neighbours[places], weights[places])

    def degrees(self) -> Integers:
        return np.diff(self.rows.offsets)

    def _breadth_first(self) -> tuple[Integers, Integers]:
        nodes, sizes = np.zeros((2, len(self.ids)), np.int64)
        count = _search(self.rows, np.zeros(len(nodes), np.bool_), nodes, sizes)
        return nodes[: sizes.sum()], sizes[:count]


@dataclass(frozen=True, eq=False)
class Components:
    """`nodes` lists one component after another, each breadth first from its lowest node.

    A component's digest changes with any of its sequences, copies, edges or weights.
    """

    nodes: Integers
    sizes: Integers
    digests: Integers

    @property
    def lowest(self) -> Integers:
        return self.nodes[offsets_of(self.sizes)[:-1]]

    def select(self, wanted: NDArray[np.bool_]) -> Components:
        nodes = self.nodes[np.repeat(wanted, self.sizes)]
        return Components(nodes, self.sizes[wanted], self.digests[wanted])


_PIECE = 1 << 15  # edges


@kernel
def _both_ways(edges: Any, node_of: Any, own: Any) -> tuple[Any, Any]:
    """Each edge twice, as its source and its packed neighbour and weight. Loops go to `own`."""
    sources, links = np.empty(2 * len(edges), np.int32), np.empty(2 * len(edges), np.int64)
    count = 0
    for edge in edges:
        one, other = node_of[edge["first"]], node_of[edge["second"]]
        if one == other:
            own[one] = edge["weight"]
            continue
        bits = np.int64(np.float32(edge["weight"]).view(np.uint32))
        sources[count], links[count] = one, np.int64(other) << 32 | bits
        sources[count + 1], links[count + 1] = other, np.int64(one) << 32 | bits
        count += 2
    return sources[:count], links[:count]


@kernel
def _transpose(offsets: Any, packed: Any, free: Any, neighbours: Any, weight_bits: Any) -> None:
    """Transposing a symmetric matrix changes nothing but to sort its rows."""
    for node in range(len(offsets) - 1):
        for link in packed[offsets[node] : offsets[node + 1]]:
            other = link >> 32
            neighbours[free[other]], weight_bits[free[other]] = node, link & 0xFFFFFFFF
            free[other] += 1


@helper
def _mix(digest: np.uint64, high: int, low: int) -> np.uint64:
    """Fold two 32-bit words into a digest, with the finaliser of SplitMix64."""
    digest ^= np.uint64(high) << np.uint64(32) | np.uint64(low)
    digest = (digest ^ digest >> np.uint64(30)) * np.uint64(0xBF58476D1CE4E5B9)
    digest = (digest ^ digest >> np.uint64(27)) * np.uint64(0x94D049BB133111EB)
    return digest ^ digest >> np.uint64(31)


@kernel
def _digest(
    rows: Rows, weight_bits: Any, ids: Any, copies: Any, loop_bits: Any, digests: Any
) -> None:
    for row, node in enumerate(rows.nodes):
        seed = _mix(np.uint64(1), ids[node], copies[node])
        total = _mix(seed, ids[node], loop_bits[node])
        for edge in range(rows.offsets[row], rows.offsets[row + 1]):
            total += _mix(seed, ids[rows.neighbours[edge]], weight_bits[edge])
        digests[node] = total


@kernel
def enqueue_unseen(nodes: Any, seen: Any, queue: Any, tail: int) -> int:
    for node in nodes:
        if not seen[node]:
            seen[node], queue[tail] = True, node
            tail += 1
    return tail


@kernel
def _search(rows: Rows, seen: Any, queue: Any, sizes: Any) -> int:
    offsets, count, tail = rows.offsets, 0, 0
    for lowest in range(len(seen)):
        if seen[lowest] or offsets[lowest] == offsets[lowest + 1]:
            continue
        start = head = tail
        seen[lowest], queue[tail], tail = True, lowest, tail + 1
        while head < tail:
            neighbours = rows.neighbours[offsets[queue[head]] : offsets[queue[head] + 1]]
            head, tail = head + 1, enqueue_unseen(neighbours, seen, queue, tail)
        sizes[count], count = tail - start, count + 1
    return count


@kernel
def edges_within(rows: Rows, labels: Any) -> tuple[Any, Any]:
    """The two ends of each edge between nodes of one label, once."""
    ends, count = np.empty((2, len(rows.neighbours)), np.int32), 0
    for row, node in enumerate(rows.nodes):
        for other in rows.neighbours[rows.offsets[row] : rows.offsets[row + 1]]:
            ends[0, count], ends[1, count] = node, other
            count += (other < node) & (labels[other] == labels[node])
    return ends[0, :count], ends[1, :count]


@helper
def root_of(parents: Any, node: int) -> int:
    while parents[node] != node:
        parents[node] = parents[parents[node]]
        node = parents[node]
    return node


@helper
def unite(parents: Any, one: int, other: int) -> None:
    """Of two sets in a union-find forest. A set's root is its lowest node."""
    one, other = root_of(parents, one), root_of(parents, other)
    parents[max(one, other)] = min(one, other)


@kernel
def unite_ends(parents: Any, edges: Any) -> None:
    for edge in edges:
        unite(parents, int(edge["first"]), int(edge["second"]))


@kernel
def point_to_roots(parents: Any) -> None:
    for node in range(len(parents)):
        parents[node] = parents[parents[node]]  # which is lower, and so is done
