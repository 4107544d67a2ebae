"""Cutting a stream of edges into graphs that fit in memory, each of whole components."""

import tempfile
from collections.abc import Iterable, Iterator
from itertools import chain
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from allkin.families.graph import EDGE, Graph
from allkin.families.mcl import Resources

# An edge takes 44 bytes while its graph is built, and 16 beside MCL's half of the memory.
BYTES_PER_EDGE = 100

Edges = NDArray[np.void]


def graphs(
    chunks: Iterable[Edges], copies: NDArray[np.int64], resources: Resources
) -> Iterator[Graph]:
    """Every graph has all the nodes. Each component has its edges in one of the graphs.

    A graph outgrows the limit only by the size of one component.
    """
    limit = max(resources.memory // BYTES_PER_EDGE, 1)
    chunks, held, count = iter(chunks), [], 0
    for edges in chunks:
        held.append(edges)
        count += len(edges)
        if count > limit:
            break
    else:
        yield Graph.from_edges(list(_drain(held)), copies)
        return
    with tempfile.TemporaryDirectory(dir=resources.scratch) as folder:
        for path in _spill(chain(_drain(held), chunks), len(copies), limit, Path(folder)):
            yield Graph.from_edges([np.fromfile(path, EDGE)], copies)


def _drain(chunks: list[Edges]) -> Iterator[Edges]:
    while chunks:
        yield chunks.pop()


def _spill(chunks: Iterable[Edges], nodes: int, limit: int, folder: Path) -> list[Path]:
    """Write the edges to one file for each batch of components."""
    # Slow to import, and most graphs fit in memory.
    from scipy.sparse import coo_array
    from scipy.sparse.csgraph import connected_components

    component, degrees = np.arange(nodes), np.zeros(nodes, np.int64)
    with tempfile.TemporaryFile(dir=folder) as unsorted:
        for edges in chunks:
            unsorted.write(edges.data)
            ends = component[edges["first"]], component[edges["second"]]
            links = coo_array((np.ones(len(edges), np.bool_), ends), (nodes, nodes))
            component = connected_components(links, directed=False)[1][component]
            degrees += np.bincount(edges["first"], minlength=nodes)
        sizes = np.bincount(component, degrees).astype(np.int64)
        # Smallest first, so that a component over the limit has a batch to itself.
        order = np.argsort(sizes)
        batch_of = np.empty_like(sizes)
        batch_of[order] = 2 * np.cumsum(sizes[order]) // limit
        batch_of = batch_of[component]

        unsorted.seek(0)
        while data := unsorted.read(max(limit, 2**16) * EDGE.itemsize):
            edges = np.frombuffer(data, EDGE)
            batches = batch_of[edges["first"]]
            order = np.argsort(batches)
            numbers, starts = np.unique(batches[order], return_index=True)
            for number, piece in zip(numbers, np.split(edges[order], starts[1:]), strict=True):
                with (folder / f"{number}.edges").open("ab") as file:
                    file.write(piece.data)
    return sorted(folder.glob("*.edges"))
