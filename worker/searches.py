"""The tasks that search sequences against sequences."""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from allkin.align.pairs import SeedOptions
from allkin.align.sequences import Sequences
from allkin.core.arrays import take
from allkin.protocol.alignment import HIT, TaskOutcome, Wanted
from allkin.protocol.calls import task_function
from allkin.protocol.host import Host
from allkin.store.segments import build_segment
from allkin.worker.bitmaps import Ids


@task_function
def index_seeds(
    host: Host, sequences: Sequences, reused: bool, positions: Ids, ids: Ids
) -> Sequences:
    """A single search does better without an index: it sorts only the seeds that it needs."""
    some = replace(sequences.take(positions), ids=ids)
    return host.aligner.index(some) if reused else some


@task_function
def search(
    host: Host,
    queries: Sequences,
    targets: Sequences | None,
    options: SeedOptions,
    wanted: Wanted,
    rank: NDArray[np.int32],
) -> TaskOutcome:
    """`rank` is each id's place in the walk."""
    found = host.aligner.search(queries, targets, options)
    pairs = found.pairs
    segment = build_segment(pairs) if wanted.segment and len(pairs) else b""
    if not wanted.hits:
        pairs = pairs[:0]
    elif wanted.segment:
        # Weak matches of composition alone would fill clusters with unrelated proteins.
        pairs = take(pairs, pairs["kept"] | ~pairs["biased"])
    hits = _hits_of(pairs, rank)
    return TaskOutcome(segment, hits, found.work | {"pairs": len(found.pairs)})


def _hits_of(pairs: NDArray[np.void], rank: NDArray[np.int32]) -> NDArray[np.void]:
    swap = rank[pairs["first"]] < rank[pairs["second"]]

    def sides(one: str, other: str) -> tuple[NDArray[np.int32], NDArray[np.int32]]:
        return np.where(swap, pairs[other], pairs[one]), np.where(swap, pairs[one], pairs[other])

    hits = np.empty(len(pairs), HIT)
    hits["entrant"], hits["other"] = sides("first", "second")
    hits["start"], hits["other_start"] = sides("start1", "start2")
    hits["end"], hits["other_end"] = sides("end1", "end2")
    hits["score"] = pairs["score"]
    return hits
