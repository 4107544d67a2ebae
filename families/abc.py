"""The graph in mcl's abc format."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TextIO

import numpy as np

from allkin.families.evidence import Evidence
from allkin.families.graph import AnyGraph


def writing_abc(
    graphs: Iterable[AnyGraph], evidence: Evidence, labels: Sequence[str], file: TextIO
) -> Iterator[AnyGraph]:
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
        for rows in graph.bands():
            for row in np.flatnonzero(loops[rows.nodes]).tolist():
                node, edges = rows.nodes[row], slice(rows.offsets[row], rows.offsets[row + 1])
                later = rows.neighbours[edges] > node
                others, weights = (
                    graph.ids[rows.neighbours[edges][later]],
                    rows.weights[edges][later],
                )
                # Nine digits give back the same single-precision number.
                ends = [
                    f"\t{label}\t{weight:.9g}\n"
                    for other, weight in zip(others.tolist(), weights.tolist(), strict=True)
                    for label in carriers[other]
                ]
                for label in carriers[graph.ids[node]]:
                    file.write(label.join(["", *ends]))
                    ends.append(f"\t{label}\t{loops[node]:.9g}\n")
        yield graph
