"""Edge weights: allkin's own, and the four of Gibbons et al. (2015) with their normalisation.

Edges are grouped by connected component. Components that fit in memory make graphs of their own,
and the others one StoredGraph, which is weighed a band of rows at a time. Both give the same bits.
"""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.core.adjacency import Adjacency
from allkin.core.arrays import take
from allkin.families import row_weights
from allkin.families.evidence import Evidence, Hits
from allkin.families.graph import (
    EDGE,
    AnyGraph,
    Edges,
    Graph,
    Integers,
    Rows,
    point_to_roots,
    unite_ends,
)
from allkin.families.resources import Resources
from allkin.families.row_file import RowFile
from allkin.families.row_weights import Carriers
from allkin.families.settings import FamilySettings
from allkin.families.stored_graph import NEIGHBOUR, StoredGraph, links_of, sorted_rows
from allkin.protocol.calls import Call, Shared, task_function
from allkin.store.spool import Spool

# An edge takes 56 bytes while its graph is built, and 16 beside MCL's half of the memory.
BYTES_PER_EDGE = 100
BYTES_PER_LINK = 150  # of a band, while it is sorted and while the bands beside it are held


def weighted_graphs(
    evidence: Evidence, settings: FamilySettings, resources: Resources
) -> Iterator[AnyGraph]:
    """The graph of the sequences, in parts of whole components. Each lasts until the next is drawn.

    Where sequences have copies, an edge weighs the mean of the edges between their proteins.
    """
    starts, positions = evidence.carriers
    genomes = evidence.proteins["genome"].take(positions)
    present = np.bincount(genomes) > 0
    names, genomes = np.flatnonzero(present), (present.cumsum() - 1).take(genomes)
    carriers = Carriers(Adjacency(starts, genomes.astype(np.int32)), len(names))
    if not settings.normalise:
        yield from _unnormalised(evidence, settings.weight, carriers, resources)
        return
    totals = np.zeros((2, len(names), len(names)), np.int64)
    for graph in _unnormalised(evidence, settings.weight, carriers, resources):
        shared = Shared(graph.own), Shared(carriers.of(graph.ids))
        totals += sum(resources.map(_on_bands(graph, row_weights.tally, *shared)))
    sums, counts = totals
    factors = sums.sum() / max(counts.sum(), 1) * counts / np.maximum(sums, 1)
    for graph in _unnormalised(evidence, settings.weight, carriers, resources):
        ours = carriers.of(graph.ids)
        calls = _on_bands(graph, row_weights.normalised, Shared(ours), Shared(factors))
        graph = _with_bands(graph, resources.map(calls))
        yield replace(graph, own=row_weights.normalised_own(graph.own, ours, factors))


def _on_bands(graph: AnyGraph, function: Callable[..., Any], *arguments: Any) -> Iterator[Call]:
    return (Call(function, rows, *arguments, cost=len(rows.weights)) for rows in graph.bands())


def _with_bands(graph: AnyGraph, bands: Iterable[Rows]) -> AnyGraph:
    if isinstance(graph, Graph):
        (rows,) = bands
        return replace(graph, rows=rows)
    assert isinstance(graph, StoredGraph)
    graph.write(bands)
    return graph


def _unnormalised(
    evidence: Evidence, weight: str, carriers: Carriers, resources: Resources
) -> Iterator[AnyGraph]:
    count, room = len(evidence.lengths), max(resources.room // BYTES_PER_EDGE, 1)
    with ExitStack() as stack:
        spool = stack.enter_context(Spool(EDGE, "first", count, room, resources.scratch))
        component = np.arange(count)
        for hits in evidence.scan(weight):
            spool.add(edges := _edges(hits, weight, evidence.lengths))
            unite_ends(component, edges)
        point_to_roots(component)
        is_large = (np.bincount(component, spool.counts, count) > room)[component]

        shared = Shared(carriers)
        parts = spool.parts(np.where(is_large, -1, component))
        calls = (Call(weigh, edges, weight, shared, cost=len(edges)) for _, edges in parts)
        yield from resources.map(calls)
        if is_large.any():
            chunks = (take(edges, is_large[edges["first"]]) for edges in spool.scan())
            ids = np.flatnonzero(is_large)
            with _stored_graph(chunks, ids, evidence.copies, resources) as graph:
                stack.close()  # the spool's file is as large as the graph's
                yield _weigh_stored(graph, weight, carriers.of(ids), resources)


def _edges(hits: Hits, weight: str, lengths: Integers) -> Edges:
    """The part of the weight that a hit decides alone."""
    ends = hits["first"], hits["second"]
    if weight == "log-e":
        edges = links_of(*ends, -hits["log_e"])
        return take(edges, edges["weight"] > 0)
    if weight == "anchored":
        left = np.minimum(hits["start1"], hits["start2"]) - 1
        right = np.minimum(lengths[ends[0]] - hits["end1"], lengths[ends[1]] - hits["end2"])
        return links_of(*ends, hits["bits"] / (left + hits["columns"] + right))
    return links_of(*ends, hits["bits"])


@task_function
def weigh(edges: Edges, weight: str, carriers: Carriers) -> Graph:
    """The graph of some whole components."""
    graph = Graph.from_edges([edges], carriers.genomes.degrees)
    if weight == "relative":
        rows = row_weights.shares(graph.rows, graph.own, carriers.of(graph.ids))
        row_weights.multiply_directions(rows, rows.offsets.copy())
    elif weight == "bit-ratio":
        rows = row_weights.bit_ratios(graph.rows, _self_hits(graph))
    else:
        return graph
    return replace(graph, rows=rows, own=_ones_for(graph.own))


def _self_hits(graph: AnyGraph) -> NDArray[np.float32]:
    """A sequence without a self hit has its best hit in that place."""
    return np.where(graph.own > 0, graph.own, graph.loops())


def _ones_for(own: NDArray[np.float32]) -> NDArray[np.float32]:
    return (own > 0).astype(np.float32)


@contextmanager
def _stored_graph(
    chunks: Iterable[Edges], ids: Integers, copies: Integers, resources: Resources
) -> Iterator[StoredGraph]:
    node_of, own = np.zeros(len(copies), np.int32), np.zeros(len(ids), np.float32)
    node_of[ids] = np.arange(len(ids))
    room = max(resources.room // BYTES_PER_LINK, 1)
    with RowFile(NEIGHBOUR, len(ids), resources.scratch) as file:
        graph = StoredGraph(ids, copies[ids], own, file, room)
        with Spool(EDGE, "first", len(ids), room, resources.scratch) as spool:
            for edges in chunks:
                is_loop = edges["first"] == edges["second"]
                own[node_of[edges["first"][is_loop]]] = edges["weight"][is_loop]
                edges = take(edges, ~is_loop)
                first, second = node_of[edges["first"]], node_of[edges["second"]]
                spool.add(links_of(first, second, edges["weight"]))
                spool.add(links_of(second, first, edges["weight"]))
            parts = spool.parts()
            calls = (Call(sorted_rows, x, run.start, run.stop, cost=len(x)) for run, x in parts)
            graph.write(resources.map(calls))
        yield graph


def _weigh_stored(
    graph: StoredGraph, weight: str, carriers: Carriers, resources: Resources
) -> StoredGraph:
    if weight == "bit-ratio":
        calls = _on_bands(graph, row_weights.bit_ratios, Shared(_self_hits(graph)))
        graph.write(resources.map(calls))
    elif weight == "relative":
        # An edge's two shares are in two rows. Each row is sent the other ends' shares.
        shared = Shared(graph.own), Shared(carriers)
        with Spool(EDGE, "first", len(graph.ids), graph.room, resources.scratch) as spool:
            for rows in resources.map(_on_bands(graph, row_weights.shares, *shared)):
                spool.add(links_of(rows.neighbours, rows.sources(), rows.weights))
            bands = ((graph.rows_of(np.arange(r.start, r.stop)), x) for r, x in spool.parts())
            calls = (Call(relative_band, *band, *shared, cost=len(band[1])) for band in bands)
            graph.write(resources.map(calls))
    else:
        return graph
    return replace(graph, own=_ones_for(graph.own))


@task_function
def relative_band(rows: Rows, returning: Edges, own: Any, carriers: Carriers) -> Rows:
    theirs = sorted_rows(returning, rows.nodes[0], rows.nodes[-1] + 1).weights
    return rows._replace(weights=row_weights.shares(rows, own, carriers).weights * theirs)
