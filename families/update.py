"""From evidence to numbered families, clustering only what changed since the last release."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.families.evidence import Evidence, pair_columns
from allkin.families.fusions import part_at_fusions
from allkin.families.graph import AnyGraph, Components, Graph, Integers, edges_within
from allkin.families.lineage import number_families
from allkin.families.mcl import LEFT, cluster_in_memory, cluster_in_parts
from allkin.families.record import Families, Previous
from allkin.families.resources import Resources
from allkin.families.settings import FamilySettings
from allkin.families.variants import Variants
from allkin.families.weights import BYTES_PER_EDGE, weighted_graphs
from allkin.protocol.calls import HOST, Call, task_function
from allkin.protocol.host import Host
from allkin.protocol.runner import Runner
from allkin.store.derived import Derived
from allkin.store.pair_tasks import as_one_block
from allkin.store.release import Release
from allkin.store.segments import read_segment

# Up to this many pairs, one worker does the whole job. Cutting it up would cost more than it saves.
ONE_WORKER_PAIRS = 50_000_000


def derive(
    release: Release, settings: dict[str, Any], *, runner: Runner, memory: int, scratch: Path
) -> Derived:
    chosen, previous = FamilySettings(**settings), Previous.of(release)
    proteins, lengths, variants = release.proteins(), release.lengths, Variants.of(release)
    known = previous, release.self_scores, variants.exemplars
    fitting = min(ONE_WORKER_PAIRS, min(runner.memory, 4 * memory) // BYTES_PER_EDGE)
    if runner.remote and variants.pair_count <= fitting:
        columns = pair_columns(chosen.weight)
        packed = as_one_block(variants.pairs, runner) or list(variants.pairs.packed(columns))
        call = Call(find_families, HOST, proteins, lengths, packed, chosen, *known)
        return runner.call(call).derived(release)
    return update_families(
        *(proteins, lengths, variants.pairs.scan, chosen, *known),
        threads=1 if runner.remote else runner.slots,
        memory=memory,
        scratch=scratch,
        workers=runner if runner.remote else None,
    ).derived(release)


@task_function
def find_families(
    host: Host,
    proteins: NDArray[np.void],
    lengths: Integers,
    packed: list[bytes],
    settings: FamilySettings,
    *known: Any,
) -> Families:
    """`known` are the further arguments of `update_families`."""

    def scan(columns: Sequence[str]) -> Iterator[NDArray[np.void]]:
        return (read_segment(piece, columns) for piece in packed)

    resources: Any = {"threads": host.pool.threads, "memory": host.memory, "scratch": host.scratch}
    return update_families(proteins, lengths, scan, settings, *known, **resources)


def update_families(
    proteins: NDArray[np.void],
    lengths: Integers,
    scan_pairs: Callable[[Sequence[str]], Iterator[NDArray[np.void]]],
    settings: FamilySettings,
    previous: Previous | None,
    self_scores: NDArray[np.float64] | None = None,
    exemplars: NDArray[np.int32] | None = None,
    **available: Any,
) -> Families:
    """The families of a project's next release. `available` are the fields of its Resources."""
    resources = Resources(**available)
    evidence = Evidence.from_pairs(
        proteins, lengths, scan_pairs, self_scores, exemplars, biased=settings.biased
    )
    graphs = weighted_graphs(evidence, settings, resources)
    return cluster_graphs(evidence, graphs, [settings.inflation], resources, previous)[0]


class _Earlier(NamedTuple):
    """The previous release, by a graph's nodes."""

    digests: Integers
    inflation: float

    def changed(self, components: Components, inflation: float) -> NDArray[np.bool_]:
        """The others keep their clusters, which are the ones that MCL would find again."""
        return (self.digests[components.lowest] != components.digests) | (
            inflation != self.inflation
        )


def cluster_graphs(
    evidence: Evidence,
    graphs: Iterable[AnyGraph],
    inflations: Sequence[float],
    resources: Resources,
    previous: Previous | None = None,
) -> list[Families]:
    """The families at each inflation, from one pass over the graphs."""
    count = len(evidence.lengths)
    labels = np.tile(np.arange(count), (len(inflations), 1))
    digests, earlier_digests, earlier_labels = np.zeros((3, count), np.int64)
    if previous:
        earlier_digests[: len(previous.digests)] = previous.digests
        earlier_labels[: len(previous.sequence_family)] = count + previous.sequence_family
    clustered, total = [0] * len(inflations), 0
    has_edge = np.zeros(count, np.bool_)

    def earlier_of(graph: AnyGraph) -> _Earlier:
        return _Earlier(earlier_digests[graph.ids], previous.inflation if previous else 0.0)

    def lengths_of(graph: AnyGraph) -> Integers | None:
        """For finding fused genes, whose parts are known by having no pair."""
        return evidence.lengths[graph.ids] if evidence.is_complete else None

    def finish(graph: AnyGraph, components: Components, found: Sequence[Integers | None]) -> None:
        nonlocal total
        digests[graph.ids[components.lowest]] = components.digests
        has_edge[graph.ids], total = True, total + len(components.sizes)
        for index, (inflation, nodes) in enumerate(zip(inflations, found, strict=True)):
            is_changed = earlier_of(graph).changed(components, inflation)
            kept = graph.ids[components.select(~is_changed).nodes]
            changed = components.select(is_changed)
            nodes = np.full(len(changed.nodes), LEFT) if nodes is None else nodes
            if (is_left := nodes == LEFT).any():
                left = changed.select(is_left[changed.sizes.cumsum() - 1])
                nodes[is_left] = cluster_in_parts(graph, left, inflation, resources)
                nodes = _parted(graph, changed, nodes, lengths_of(graph))
            labels[index, kept] = earlier_labels[kept]
            labels[index, graph.ids[changed.nodes]] = graph.ids[nodes]
            clustered[index] += len(changed.sizes)

    drawn: deque[Graph] = deque()

    def calls() -> Iterator[Call]:
        for graph in graphs:
            if isinstance(graph, Graph):
                drawn.append(graph)
                arguments = graph, lengths_of(graph), earlier_of(graph), list(inflations)
                yield Call(
                    cluster_graph, HOST, *arguments, resources.room, cost=len(graph.rows.weights)
                )
                del arguments
            else:
                finish(graph, graph.components(), [None] * len(inflations))
            del graph  # or it would last while the next is built

    for outcome in resources.map(calls()):
        finish(drawn.popleft(), *outcome)

    sequences, nodes = evidence.proteins["sequence"], evidence.nodes
    apart = (evidence.mostly_unknown & ~has_edge)[nodes]  # runs of X are not homologs
    labels = np.where(apart, -1 - np.arange(len(nodes)), labels[:, nodes])
    numbered = (
        number_families(row, sequences, previous, evidence.proteins["id"]) for row in labels
    )
    return [
        Families(*families, digests, new, total - new)
        for families, new in zip(numbered, clustered, strict=True)
    ]


@task_function
def cluster_graph(
    host: Host,
    graph: Graph,
    lengths: Integers | None,
    earlier: _Earlier,
    inflations: list[float],
    room: int,
) -> tuple[Components, list[Integers]]:
    """Its components and, at each inflation, the labels of the nodes of those that changed."""
    components, found = graph.components(), []
    for inflation in inflations:
        changed = components.select(earlier.changed(components, inflation))
        labels = cluster_in_memory(host, graph, changed, inflation, room)
        found.append(labels if LEFT in labels else _parted(graph, changed, labels, lengths))
    return components, found


def _parted(
    graph: AnyGraph, components: Components, labels: Integers, lengths: Integers | None
) -> Integers:
    """The labels of these components' nodes, once fused genes hold no cluster together."""
    if not len(labels) or lengths is None:
        return labels
    label_of = np.arange(len(graph.ids))
    label_of[components.nodes] = labels
    edges = (edges_within(rows, label_of) for rows in graph.bands())
    return part_at_fusions(label_of, lengths, graph.copies, edges)[components.nodes]
