"""Edge weights: allkin's own, and the four of Gibbons et al. (2015) with their normalisation."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from allkin.core.jit import kernel
from allkin.families.batches import graphs
from allkin.families.evidence import Evidence, Hits
from allkin.families.graph import EDGE, Graph
from allkin.families.mcl import Resources
from allkin.families.settings import FamilySettings

# Weights are summed as whole multiples of this, so that the order of the sum does not matter.
QUANTUM = 2.0**-16

Floats = NDArray[np.float32]
Integers = NDArray[np.int64]


def weighted_graphs(
    evidence: Evidence, settings: FamilySettings, resources: Resources
) -> Iterator[Graph]:
    """The graph of the sequences, in batches of whole components.

    Where sequences have copies, an edge weighs the mean of the edges between their proteins.
    """
    starts, positions = evidence.carriers
    names, genomes = np.unique(evidence.proteins["genome"][positions], return_inverse=True)

    def unnormalised() -> Iterator[Graph]:
        hits = evidence.scan(settings.weight)
        edges = (_edges(chunk, settings.weight, evidence.lengths) for chunk in hits)
        for graph in graphs(edges, evidence.copies, resources):
            if settings.weight == "relative":
                best = np.zeros(len(names), np.float32)
                _relate_to_best(*_arrays(graph), starts, genomes, best)
                _multiply_directions(*_arrays(graph)[:3], graph.offsets.copy())
                graph.own[graph.own > 0] = 1
            elif settings.weight == "bit-ratio":
                _divide_by_self_hits(graph)
            yield graph

    if not settings.normalise:
        yield from unnormalised()
        return
    sums, counts = np.zeros((2, len(names), len(names)), np.int64)
    for graph in unnormalised():
        _tally(*_arrays(graph), starts, genomes, sums, counts)
    factors = sums.sum() / max(counts.sum(), 1) * counts / np.maximum(sums, 1)
    for graph in unnormalised():
        _normalise(*_arrays(graph), starts, genomes, factors)
        yield graph


def _arrays(graph: Graph) -> tuple[Integers, NDArray[np.int32], Floats, Floats]:
    return graph.offsets, graph.neighbours, graph.weights, graph.own


def _edges(hits: Hits, weight: str, lengths: Integers) -> NDArray[np.void]:
    """The part of the weight that a hit decides alone."""
    edges = np.empty(len(hits["first"]), EDGE)
    edges["first"], edges["second"] = hits["first"], hits["second"]
    if weight == "log-e":
        edges["weight"] = -hits["log_e"]
        return edges[edges["weight"] > 0]
    if weight == "anchored":
        left = np.minimum(hits["start1"], hits["start2"]) - 1
        right = np.minimum(
            lengths[hits["first"]] - hits["end1"], lengths[hits["second"]] - hits["end2"]
        )
        edges["weight"] = hits["bits"] / (left + hits["columns"] + right)
    else:
        edges["weight"] = hits["bits"]
    return edges


def _divide_by_self_hits(graph: Graph) -> None:
    """A sequence without a self hit has its best hit in that place."""
    own = np.where(graph.own > 0, graph.own, graph.loops())
    graph.weights[:] /= np.minimum(own[graph.sources()], own[graph.neighbours])
    graph.own[graph.own > 0] = 1


@kernel
def _relate_to_best(
    offsets: Integers,
    neighbours: NDArray[np.int32],
    weights: Floats,
    own: Floats,
    starts: Integers,
    genomes: Integers,
    best: Floats,
) -> None:
    """Divide each hit by its node's best hit in the other node's genome.

    Node n has copies in `genomes[starts[n]:starts[n + 1]]`. A hit in one of those is divided by the
    best hit anywhere, since the nearest paralog may be far more distant than the orthologs. A self
    hit counts only as a hit on a copy.
    """
    for node in range(len(own)):
        edges = range(offsets[node], offsets[node + 1])
        best_anywhere = own[node] if starts[node + 1] - starts[node] > 1 else 0.0
        for edge in edges:
            best_anywhere = max(best_anywhere, weights[edge])
            for copy in range(starts[neighbours[edge]], starts[neighbours[edge] + 1]):
                best[genomes[copy]] = 0
        for copy in range(starts[node], starts[node + 1]):
            best[genomes[copy]] = best_anywhere
        for edge in edges:
            for copy in range(starts[neighbours[edge]], starts[neighbours[edge] + 1]):
                best[genomes[copy]] = max(best[genomes[copy]], weights[edge])
        for edge in edges:
            copies = range(starts[neighbours[edge]], starts[neighbours[edge] + 1])
            shares = 0.0
            for copy in copies:
                shares += weights[edge] / best[genomes[copy]]
            weights[edge] = shares / len(copies)


@kernel
def _multiply_directions(
    offsets: Integers, neighbours: NDArray[np.int32], weights: Floats, returning: Integers
) -> None:
    """Give both directions of each edge their product. `returning` starts as `offsets`."""
    for node in range(len(offsets) - 1):
        for edge in range(offsets[node], offsets[node + 1]):
            other = neighbours[edge]
            if other > node:
                back = returning[other]
                weights[edge] = weights[back] = weights[edge] * weights[back]
                returning[other] += 1


@kernel
def _tally(
    offsets: Integers,
    neighbours: NDArray[np.int32],
    weights: Floats,
    own: Floats,
    starts: Integers,
    genomes: Integers,
    sums: Integers,
    counts: Integers,
) -> None:
    """Add up the edges between proteins, in both directions, by their two genomes."""
    for node in range(len(own)):
        for edge in range(offsets[node] - (own[node] > 0), offsets[node + 1]):
            inner = edge < offsets[node]
            other, weight = (node, own[node]) if inner else (neighbours[edge], weights[edge])
            quanta = round(weight / QUANTUM)
            for one in range(starts[node], starts[node + 1]):
                for two in range(starts[other], starts[other + 1]):
                    if one != two:
                        sums[genomes[one], genomes[two]] += quanta
                        counts[genomes[one], genomes[two]] += 1


@kernel
def _normalise(
    offsets: Integers,
    neighbours: NDArray[np.int32],
    weights: Floats,
    own: Floats,
    starts: Integers,
    genomes: Integers,
    factors: NDArray[np.float64],
) -> None:
    """Scale each edge by the mean factor of the pairs of genomes that it links."""
    for node in range(len(own)):
        for edge in range(offsets[node] - (own[node] > 0), offsets[node + 1]):
            inner = edge < offsets[node]
            other = node if inner else neighbours[edge]
            # Both directions sum in the same order, so the graph stays symmetric.
            low, high = min(node, other), max(node, other)
            total, count = 0.0, 0
            for one in range(starts[low], starts[low + 1]):
                for two in range(starts[high], starts[high + 1]):
                    if one != two:
                        total += factors[genomes[one], genomes[two]]
                        count += 1
            if not inner:
                weights[edge] *= total / count
            elif count:
                own[node] *= total / count
