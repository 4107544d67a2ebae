"""The graph in mcl's abc format."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

import numpy as np

from allkin.families.evidence import Evidence
from allkin.families.graph import Graph


def writing_abc(
    graphs: Iterable[Graph], evidence: Evidence, labels: Sequence[str], file: TextIO
) -> Iterator[Graph]:
    """Pass the graphs on, and write each edge once, with every copy of a sequence spelled out.

    mcl finds the same families in this graph of proteins as allkin in its graph of sequences.
    """
    starts, positions = (array.tolist() for array in evidence.carriers)
    carriers = [
        [labels[position] for position in positions[starts[node] : starts[node + 1]]]
        for node in range(len(evidence.lengths))
    ]
    for graph in graphs:
        loops = graph.loops()
        for node in np.flatnonzero(loops).tolist():
            edges = slice(graph.offsets[node], graph.offsets[node + 1])
            later = graph.neighbours[edges] > node
            neighbours, weights = graph.neighbours[edges][later], graph.weights[edges][later]
            # Nine digits give back the same single-precision number.
            ends = [
                f"\t{label}\t{weight:.9g}\n"
                for neighbour, weight in zip(neighbours.tolist(), weights.tolist(), strict=True)
                for label in carriers[neighbour]
            ]
            for label in carriers[node]:
                file.write(label.join(["", *ends]))
                ends.append(f"\t{label}\t{loops[node]:.9g}\n")
        yield graph
