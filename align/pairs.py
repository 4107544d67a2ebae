"""The pair rule's thresholds, and the record of one aligned pair."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

# `first` is the shorter sequence (then the one with the lesser residues), whatever the ids.
# A sequence's alignment with itself has `first == second`. Ranges count from 1 and are inclusive.
PAIR = np.dtype(
    [
        ("first", "<i4"),
        ("second", "<i4"),
        ("score", "<f8"),
        ("distance", "<f4"),  # PAM
        ("variance", "<f4"),
        ("start1", "<i4"),
        ("end1", "<i4"),
        ("start2", "<i4"),
        ("end2", "<i4"),
        ("columns", "<i4"),  # gap columns included
        ("identities", "<i4"),
        ("gap_openings", "<i4"),
        ("kept", "?"),  # passes the whole rule, not only the first pass
        ("biased", "?"),  # owes its score to the composition of the two ranges
    ]
)


@dataclass(frozen=True)
class PairRule:
    """OMA's thresholds.

    A pair is refined if its local score at PAM 224 reaches `first_pass_score`. It is kept if the
    refined score reaches `min_score` and both ranges span `min_span` residues and
    `min_span_fraction` of the shorter sequence. One that owes its score to composition is left out
    altogether, unless `keep_biased`.
    """

    first_pass_score: float = 135.75
    min_score: float = 181.0
    min_span: int = 30
    min_span_fraction: float = 0.3
    keep_biased: bool = False


@dataclass(frozen=True)
class SeedOptions:
    """How far a seed search goes.

    Its threshold is `leniency` points lower than usual. If it finds more than `most_candidates`, it
    aligns none and only counts them, under DECLINED in its work.
    """

    leniency: int = 0
    most_candidates: int = 2**62


DEFAULT_SEED_OPTIONS = SeedOptions()
DECLINED = "declined_candidates"


@dataclass(frozen=True, eq=False)
class AlignedPairs:
    """The PAIR records of the pairs that passed the first pass, and counters of the work done."""

    pairs: NDArray[np.void]
    work: dict[str, int] = field(default_factory=dict)
