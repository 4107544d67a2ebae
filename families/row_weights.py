"""The steps of the weights that need only some rows of a graph."""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.core.adjacency import Adjacency
from allkin.core.arrays import offsets_of
from allkin.core.jit import helper, kernel
from allkin.families.graph import Floats, Integers, Rows
from allkin.protocol.calls import task_function

# Weights are summed as whole multiples of this, so that the order of the sum does not matter.
QUANTUM = 2.0**-16


class Carriers(NamedTuple):
    genomes: Adjacency  # [node]: the genome of each of its copies
    genome_count: int

    def of(self, nodes: Integers) -> Carriers:
        """For a graph of these nodes."""
        starts = offsets_of(self.genomes.degrees[nodes])
        return self._replace(genomes=Adjacency(starts, self.genomes.join(nodes)[1]))


@task_function
def shares(rows: Rows, own: Floats, carriers: Carriers) -> Rows:
    """Divide each hit by its node's best hit in the other node's genome.

    A hit in a genome that has a copy of the node is divided by the best hit anywhere, since the
    nearest paralog may be far more distant than the orthologs. A self hit counts only as a hit on a
    copy.
    """
    related = np.empty_like(rows.weights)
    _relate_to_best(
        rows, own, carriers.genomes, np.zeros(carriers.genome_count, np.float32), related
    )
    return rows._replace(weights=related)


@task_function
def bit_ratios(rows: Rows, self_hits: Floats) -> Rows:
    lower = np.minimum(self_hits[rows.sources()], self_hits[rows.neighbours])
    return rows._replace(weights=np.divide(rows.weights, lower, dtype=np.float32))


@task_function
def tally(rows: Rows, own: Floats, carriers: Carriers) -> Integers:
    """The sums and counts of the edges between proteins, by their two genomes."""
    totals = np.zeros((2, carriers.genome_count, carriers.genome_count), np.int64)
    _tally(rows, own, carriers.genomes, totals[0], totals[1])
    return totals


@task_function
def normalised(rows: Rows, carriers: Carriers, factors: NDArray[np.float64]) -> Rows:
    """Scale each edge by the mean factor of the pairs of genomes that it links."""
    weights = rows.weights.copy()
    _scale(rows.sources(), rows.neighbours, weights, carriers.genomes, factors)
    return rows._replace(weights=weights)


def normalised_own(own: Floats, carriers: Carriers, factors: NDArray[np.float64]) -> Floats:
    nodes, weights = np.arange(len(own)), own.copy()
    _scale(nodes, nodes.astype(np.int32), weights, carriers.genomes, factors)
    return weights


@helper
def _copies(genomes: Adjacency, node: int) -> Any:
    return range(genomes.starts[node], genomes.starts[node + 1])


@kernel
def _relate_to_best(rows: Rows, own: Any, genomes: Adjacency, best: Any, related: Any) -> None:
    """`best` is zero before and after."""
    weights, genome_of = rows.weights, genomes.targets
    for row, node in enumerate(rows.nodes):
        edges, visits = range(rows.offsets[row], rows.offsets[row + 1]), 0
        best_anywhere = own[node] if len(_copies(genomes, node)) > 1 else np.float32(0)
        for edge in edges:
            weight, copies = weights[edge], _copies(genomes, rows.neighbours[edge])
            best_anywhere, visits = max(best_anywhere, weight), visits + len(copies)
            for copy in copies:
                genome = np.uint32(genome_of[np.uint64(copy)])
                best[genome] = max(best[genome], weight)
        for copy in _copies(genomes, node):
            best[genome_of[copy]] = best_anywhere
        for edge in edges:
            weight, copies, total = weights[edge], _copies(genomes, rows.neighbours[edge]), 0.0
            for copy in copies:
                total += weight / best[np.uint32(genome_of[np.uint64(copy)])]
            related[edge] = total / len(copies)
        if visits > len(best) // 16:
            best[:] = 0
            continue
        for other in rows.neighbours[edges.start : edges.stop]:
            for copy in _copies(genomes, other):
                best[genome_of[copy]] = 0
        for copy in _copies(genomes, node):
            best[genome_of[copy]] = 0


@kernel
def multiply_directions(rows: Rows, returning: Any) -> None:
    """Give both directions of each edge of a whole graph their product, in place.

    `returning` starts as the offsets.
    """
    for node in rows.nodes:
        for edge in range(rows.offsets[node], rows.offsets[node + 1]):
            other = rows.neighbours[edge]
            if other > node:
                back = returning[other]
                rows.weights[edge] = rows.weights[back] = rows.weights[edge] * rows.weights[back]
                returning[other] += 1


@kernel
def _tally(rows: Rows, own: Any, genomes: Adjacency, sums: Any, counts: Any) -> None:
    for row, node in enumerate(rows.nodes):
        for edge in range(rows.offsets[row] - (own[node] > 0), rows.offsets[row + 1]):
            inner = edge < rows.offsets[row]
            other = node if inner else rows.neighbours[edge]
            quanta = round((own[node] if inner else rows.weights[edge]) / QUANTUM)
            for one in _copies(genomes, node):
                for two in _copies(genomes, other):
                    if one != two:
                        sums[genomes.targets[one], genomes.targets[two]] += quanta
                        counts[genomes.targets[one], genomes.targets[two]] += 1


@kernel
def _scale(sources: Any, targets: Any, weights: Any, genomes: Adjacency, factors: Any) -> None:
    for edge in range(len(weights)):
        # Both directions sum in the same order, so the graph stays symmetric.
        low, high = min(sources[edge], targets[edge]), max(sources[edge], targets[edge])
        total, count = 0.0, 0
        for one in _copies(genomes, low):
            for two in _copies(genomes, high):
                if one != two:
                    total += factors[genomes.targets[one], genomes.targets[two]]
                    count += 1
        if count:
            weights[edge] *= total / count
