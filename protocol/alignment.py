"""What a master and its workers exchange in order to align."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.align.pairs import PairRule

# The task functions of worker/, which the master cannot import.
INDEX_SEEDS = "allkin.worker.searches:index_seeds"
SEARCH = "allkin.worker.searches:search"
INSIDE_CLUSTERS = "allkin.worker.pairing:inside_clusters"
THROUGH_HOMOLOGS = "allkin.worker.pairing:through_homologs"
COUNT_CELLS = "allkin.worker.pairing:count_cells"
PAIR_ROWS = "allkin.worker.pairing:pair"

# A pair, as clusters need it: `entrant` comes later in the walk than `other`. Their ranges count
# from 1, and are inclusive.
HIT = np.dtype(
    [
        *[(name, "<i4") for name in ("entrant", "other")],
        *[(name, "<i4") for name in ("start", "end", "other_start", "other_end")],
        ("score", "<f4"),
    ]
)


class AlignerSettings(NamedTuple):
    scoring: bytes
    rule: PairRule
    exact: bool
    engine: str


class Wanted(NamedTuple):
    """What a search returns."""

    segment: bool = True
    hits: bool = False


class TaskOutcome(NamedTuple):
    segment: bytes  # its pairs, as the store keeps them; empty if there are none to store
    hits: NDArray[np.void]
    work: dict[str, int]


class Memberships(NamedTuple):
    """Who is in which cluster. The first `old` rows are from before the change."""

    clusters: NDArray[np.int32]
    sequences: NDArray[np.int32]
    ranges: NDArray[np.uint16]  # [row, (start, end)] on the representative
    old: int
