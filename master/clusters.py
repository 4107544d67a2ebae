"""Who joins and who founds a cluster: the loop of Wittwer et al. (2014), given the search's hits.

The loop walks over entrants. For `paper` they are proteins; for `fast`, distinct sequences.
"""

from __future__ import annotations

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from allkin.core.jit import helper, kernel

NONE = -1


class Policy(NamedTuple):
    representatives: int  # the first entrants of a cluster, up to this many, stand for it
    coverage: bool  # if not, only an entrant that joins no cluster founds one
    tolerance: int  # an entrant with this many residues uncovered founds a cluster
    covering_score: float  # a weaker hit gives membership but covers nothing
    recruiting: bool  # a new cluster takes in the earlier entrants that its founder hit
    # [curated cluster, (score, share of the representative)]: what a hit needs to give membership.
    # These clusters come first, and have only the representatives that they were given.
    curated: NDArray[np.float64]


class Seats(NamedTuple):
    """A seat is one entrant's place as a representative of one cluster. Seats go by age."""

    newest: NDArray[np.int32]  # [entrant]: its newest seat, or NONE
    older: NDArray[np.int32]  # [seat]: the same entrant's seat before it, or NONE
    cluster: NDArray[np.int32]  # [seat]
    taken: NDArray[np.int32]  # [cluster]: how many seats it has filled
    sizes: NDArray[np.int64]  # the numbers of seats and of clusters


class Clusters:
    def __init__(
        self,
        policy: Policy,
        lengths: NDArray[np.int64],
        rank: NDArray[np.int32],
        clusters: NDArray[np.int32],
        representatives: NDArray[np.int32],
    ) -> None:
        """`lengths` and `rank`, the place in the walk, are indexed by entrant. The last two list
        the seats so far.
        """
        self._policy, self._lengths, self._rank = policy, lengths, rank
        capacity = len(lengths) * policy.representatives + len(clusters)
        self.seats = Seats(
            np.full(len(lengths), NONE, np.int32),
            np.empty(capacity, np.int32),
            np.empty(capacity, np.int32),
            np.zeros(capacity, np.int32),
            np.zeros(2, np.int64),
        )
        _restore(self.seats, clusters.astype(np.int64), representatives.astype(np.int64))

    @property
    def is_representative(self) -> NDArray[np.bool_]:
        return self.seats.newest != NONE

    @property
    def founded(self) -> NDArray[np.int32]:
        """[entrant]: the newest cluster that it represents, or NONE if that is a curated one."""
        clusters = np.where(self.is_representative, self.seats.cluster[self.seats.newest], NONE)
        return np.where(clusters >= len(self._policy.curated), clusters, NONE)

    def walk(self, entrants: NDArray[Any], hits: NDArray[np.void]) -> NDArray[np.int32]:
        """Place new entrants, given in order, by their hits on earlier ones.

        Returns rows of (cluster, entrant, whether it is a representative, start, end). The range is
        on the representative through which it joined.
        """
        keys = self._rank[hits["entrant"]].astype(np.int64) << 32 | self._rank[hits["other"]]
        entrants, order = entrants.astype(np.int64), keys.argsort()
        rows = _walk(self.seats, self._policy, self._lengths, entrants, hits, order)
        return rows.reshape(-1, 5)


@kernel
def _restore(seats: Seats, clusters: Any, representatives: Any) -> None:
    for k in range(len(clusters)):
        _seat(seats, clusters[k], representatives[k])


@helper
def _seat(seats: Seats, cluster: int, entrant: int) -> None:
    seat = seats.sizes[0]
    seats.cluster[seat], seats.older[seat] = cluster, seats.newest[entrant]
    seats.newest[entrant] = seat
    seats.taken[cluster] += 1
    seats.sizes[0], seats.sizes[1] = seat + 1, max(seats.sizes[1], cluster + 1)


@helper
def _admits(thresholds: Any, hit: Any, lengths: Any) -> bool:
    span = hit.other_end - hit.other_start + 1
    return hit.score >= thresholds[0] and span >= thresholds[1] * lengths[hit.other]


@kernel
def _walk(seats: Seats, policy: Policy, lengths: Any, entrants: Any, hits: Any, order: Any) -> Any:
    """`order` sorts the hits by entrant, then by the other's age."""
    rows = [np.int32(0) for _ in range(0)]

    def add_row(cluster: int, entrant: int, representative: bool, start: int, end: int) -> None:
        rows.append(np.int32(cluster))
        rows.append(np.int32(entrant))
        rows.append(np.int32(representative))
        rows.append(np.int32(start))
        rows.append(np.int32(end))

    last_joiner = np.full(seats.sizes[1] + len(entrants), NONE)
    at = 0
    for entrant in entrants:
        covered, joined = np.zeros(lengths[entrant], np.uint8), False
        may_found, first_hit = seats.newest[entrant] == NONE, at
        while at < len(order) and hits[order[at]].entrant == entrant:
            hit = hits[order[at]]
            at += 1
            seat = seats.newest[hit.other]
            while seat != NONE:
                cluster, seat = int(seats.cluster[seat]), seats.older[seat]
                if last_joiner[cluster] == entrant:  # through an older representative
                    continue
                curated = cluster < len(policy.curated)
                if curated and not _admits(policy.curated[cluster], hit, lengths):
                    continue
                last_joiner[cluster], joined = entrant, True
                if hit.score >= policy.covering_score:
                    covered[hit.start - 1 : hit.end] = 1
                vacancy = not curated and seats.taken[cluster] < policy.representatives
                if vacancy:
                    _seat(seats, cluster, entrant)
                add_row(cluster, entrant, vacancy, hit.other_start, hit.other_end)
        uncovered = len(covered)
        for flag in covered:  # NumPy's reductions would make this kernel load SciPy
            uncovered -= flag
        if may_found and (not joined or (policy.coverage and uncovered >= policy.tolerance)):
            add_row(seats.sizes[1], entrant, True, 1, len(covered))
            for k in range(first_hit, at if policy.recruiting else first_hit):
                hit = hits[order[k]]
                add_row(seats.sizes[1], hit.other, False, hit.start, hit.end)
            _seat(seats, seats.sizes[1], entrant)
    return np.array(rows)
