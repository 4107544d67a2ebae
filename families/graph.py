"""Undirected weighted graphs in compressed rows, and their connected components."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from allkin.core.adjacency import Adjacency
from allkin.core.arrays import offsets_of, take
from allkin.core.jit import helper, kernel

# Each pair of nodes occurs once, either way round. `first == second` weighs a node's own copies.
EDGE = np.dtype([("first", "<i4"), ("second", "<i4"), ("weight", "<f4")])


@dataclass(frozen=True, eq=False)
class Graph:
    """Node n has the edges `offsets[n]` to `offsets[n + 1] - 1`, in order of neighbour.

    It stands for `copies[n]` identical proteins, and `own[n]` is its weight against itself.
    """

    offsets: NDArray[np.int64]
    neighbours: NDArray[np.int32]
    weights: NDArray[np.float32]
    own: NDArray[np.float32]
    copies: NDArray[np.int64]

    @classmethod
    def from_edges(cls, chunks: Sequence[NDArray[np.void]], copies: NDArray[np.int64]) -> Graph:
        """The same graph for any order and orientation of the EDGE records."""
        own = np.zeros(len(copies), np.float32)

        def links() -> Iterator[tuple[NDArray[np.int32], NDArray[np.int64]]]:
            """Each edge both ways, as its source and its packed neighbour and weight."""
            for edges in chunks:
                is_loop = edges["first"] == edges["second"]
                own[edges["first"][is_loop]] = edges["weight"][is_loop]
                edges = take(edges, ~is_loop)
                bits = edges["weight"].view(np.uint32)
                for source, other in (("first", "second"), ("second", "first")):
                    yield edges[source], edges[other].astype(np.int64) << 32 | bits

        offsets, packed = Adjacency.gather(links, len(copies), np.int64)
        neighbours, weights = np.empty(len(packed), np.int32), np.empty(len(packed), np.float32)
        _transpose(offsets, packed, offsets.copy(), neighbours, weights.view(np.uint32))
        return cls(offsets, neighbours, weights, own, copies)

    def sources(self) -> NDArray[np.int32]:
        """The node that each edge starts from."""
        return np.repeat(np.arange(len(self.copies), dtype=np.int32), np.diff(self.offsets))

    def loops(self) -> NDArray[np.float32]:
        """As in mcl, a loop weighs what the heaviest edge does. Copies are joined by the same."""
        loops = np.where(self.copies > 1, self.own, 0)
        linked = np.flatnonzero(np.diff(self.offsets))
        heaviest = np.maximum.reduceat(self.weights, self.offsets[linked])
        loops[linked] = np.maximum(loops[linked], heaviest)
        return loops

    def components(self) -> Components:
        """The connected components of two or more nodes."""
        nodes, sizes, digests = (np.zeros(len(self.copies), np.int64) for _ in range(3))
        seen = np.zeros(len(self.copies), np.bool_)
        bits = self.weights.view(np.uint32), self.loops().view(np.uint32)
        count = _search(
            self.offsets, self.neighbours, *bits, self.copies, seen, nodes, sizes, digests
        )
        return Components(nodes[: sizes.sum()], sizes[:count], digests[:count])


@dataclass(frozen=True, eq=False)
class Components:
    """`nodes` lists one component after another, each breadth first from its lowest node.

    A component's digest changes with any of its nodes, copies, edges or weights.
    """

    nodes: NDArray[np.int64]
    sizes: NDArray[np.int64]
    digests: NDArray[np.int64]

    @property
    def lowest(self) -> NDArray[np.int64]:
        return self.nodes[offsets_of(self.sizes)[:-1]]

    def select(self, wanted: NDArray[np.bool_]) -> Components:
        nodes = self.nodes[np.repeat(wanted, self.sizes)]
        return Components(nodes, self.sizes[wanted], self.digests[wanted])


@kernel
def _transpose(
    offsets: NDArray[np.int64],
    packed: NDArray[np.int64],
    free: NDArray[np.int64],
    neighbours: NDArray[np.int32],
    weight_bits: NDArray[np.uint32],
) -> None:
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
def _search(
    offsets: NDArray[np.int64],
    neighbours: NDArray[np.int32],
    weight_bits: NDArray[np.uint32],
    loop_bits: NDArray[np.uint32],
    copies: NDArray[np.int64],
    seen: NDArray[np.bool_],
    queue: NDArray[np.int64],
    sizes: NDArray[np.int64],
    digests: NDArray[np.int64],
) -> int:
    count = head = tail = 0
    for lowest in range(len(seen)):
        if seen[lowest] or offsets[lowest] == offsets[lowest + 1]:
            continue
        start, digest = tail, np.uint64(0)
        seen[lowest], queue[tail] = True, lowest
        tail += 1
        while head < tail:
            node = queue[head]
            head += 1
            digest = _mix(_mix(digest, node, copies[node]), node, loop_bits[node])
            for edge in range(offsets[node], offsets[node + 1]):
                other = neighbours[edge]
                digest = _mix(digest, other, weight_bits[edge])
                if not seen[other]:
                    seen[other], queue[tail] = True, other
                    tail += 1
        sizes[count], digests[count] = tail - start, digest
        count += 1
    return count
