"""From evidence to numbered families, clustering only what changed since the last release."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from allkin.families.evidence import Evidence
from allkin.families.graph import Graph
from allkin.families.lineage import number_families
from allkin.families.mcl import Resources, cluster
from allkin.families.record import Families, Previous
from allkin.families.settings import FamilySettings
from allkin.families.weights import weighted_graphs


def update_families(
    proteins: NDArray[np.void],
    lengths: NDArray[np.int64],
    scan_pairs: Callable[[Sequence[str]], Iterator[NDArray[np.void]]],
    settings: FamilySettings,
    previous: Previous | None,
    *,
    threads: int,
    memory: int,
    scratch: Path,
) -> Families:
    """The families of a project's next release."""
    evidence = Evidence.from_pairs(proteins, lengths, scan_pairs, biased=settings.biased)
    resources = Resources(threads, memory, scratch)
    graphs = weighted_graphs(evidence, settings, resources)
    return cluster_graphs(evidence, graphs, [settings.inflation], resources, previous)[0]


def cluster_graphs(
    evidence: Evidence,
    graphs: Iterable[Graph],
    inflations: Sequence[float],
    resources: Resources,
    previous: Previous | None = None,
) -> list[Families]:
    """The families at each inflation, from one pass over the graphs.

    A component whose digest is that of the previous release keeps its clusters, which are the ones
    that MCL would find again.
    """
    nodes = len(evidence.lengths)
    labels = np.tile(np.arange(nodes), (len(inflations), 1))
    digests, earlier_digests, earlier_labels = np.zeros((3, nodes), np.int64)
    if previous:
        earlier_digests[: len(previous.digests)] = previous.digests
        earlier_labels[: len(previous.sequence_family)] = nodes + previous.sequence_family
    reused, total = [0] * len(inflations), 0
    for graph in graphs:
        components = graph.components()
        digests[components.lowest] = components.digests
        total += len(components.sizes)
        for index, inflation in enumerate(inflations):
            same = earlier_digests[components.lowest] == components.digests
            same &= previous is not None and previous.inflation == inflation
            kept, changed = components.select(same), components.select(~same)
            labels[index, kept.nodes] = earlier_labels[kept.nodes]
            labels[index, changed.nodes] = cluster(graph, changed, inflation, resources)
            reused[index] += len(kept.sizes)

    sequences = evidence.proteins["sequence"]
    return [
        Families(*number_families(row[sequences], sequences, previous), digests, total - same, same)
        for row, same in zip(labels, reused, strict=True)
    ]
