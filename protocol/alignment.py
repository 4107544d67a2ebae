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

# A pair, as clusters need it: `entrant` comes later in the walk than `other`.
LINK = np.dtype([("entrant", "<i4"), ("other", "<i4")])
# The range is on `entrant`, from 1, inclusive.
HIT = np.dtype(
    [*LINK.descr, ("start", "<i4"), ("end", "<i4"), ("other_span", "<i4"), ("score", "<f4")]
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
    ranges: bool = False  # HIT rows, and not just LINK rows


class TaskOutcome(NamedTuple):
    segment: bytes  # its pairs, as the store keeps them; empty if there are none to store
    hits: NDArray[np.void]
    work: dict[str, int]


class Memberships(NamedTuple):
    """Who is in which cluster. The first `old` rows are from before the change."""

    clusters: NDArray[np.int32]
    sequences: NDArray[np.int32]
    old: int
