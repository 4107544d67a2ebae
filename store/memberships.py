"""Who is in which cluster. Memberships grow almost as pairs do, so they are read in parts."""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from allkin.core.arrays import concatenate, runs_up_to, take
from allkin.store.release import Release
from allkin.store.spool import Spool
from allkin.store.tables import MEMBER

CLUSTER_ROW = np.dtype([("cluster", "<i4"), ("protein", "<i4"), ("representative", "?")])
# A row takes up to a quarter of this while it is sorted. Pairs may be written at the same time.
_BYTES_PER_ROW = 400

Members = NDArray[np.void]


def select_members(release: Release, where: Callable[[Members], NDArray[np.bool_]]) -> Members:
    return concatenate((take(rows, where(rows)) for rows in release.scan_members()), MEMBER)


def representatives(release: Release) -> Members:
    """In the order in which they were added, dead ones too."""
    return select_members(release, lambda rows: rows["representative"])


def cluster_count(release: Release) -> int:
    """Of all that were ever founded."""
    return max((int(rows["cluster"].max()) + 1 for rows in release.scan_members()), default=0)


def cluster_sizes(release: Release) -> NDArray[np.int64]:
    """The number of live proteins in each cluster."""
    sizes = np.zeros(0, np.int64)
    for rows in release.scan_members():
        sizes = np.pad(sizes, (0, max(rows["cluster"].max() + 1 - len(sizes), 0)))
        named = release.protein_ranks[rows["protein"]] >= 0
        copies = release.copy_counts[rows["sequence"]]
        np.add.at(sizes, rows["cluster"], np.where(rows["protein"] < 0, copies, named))
    return sizes


def whole_clusters(release: Release, memory: int) -> Iterator[Members]:
    """The members of consecutive runs of clusters. Each run fits in `memory` bytes."""
    sizes = cluster_sizes(release)
    room = memory // _BYTES_PER_ROW
    runs = list(runs_up_to(sizes, room))
    # A row stands for all the copies of its sequence, so the runs go by proteins and not by rows.
    run_of = np.repeat(np.arange(len(runs)), [run.stop - run.start for run in runs])
    with Spool(MEMBER, "cluster", len(sizes), room, release.layout.room_to_spill()) as spool:
        for rows in release.scan_members():
            spool.add(rows)
        for some, rows in spool.parts(run_of):
            for run in range(some.start, some.stop):
                yield take(rows, run_of[rows["cluster"]] == run)


def cluster_rows(release: Release, members: Members) -> NDArray[np.void]:
    """The live proteins of these members, sorted by cluster and then as in `protein_order`.

    Where a sequence represents a cluster, its oldest live copy is the representative. Where the
    representatives were removed, the oldest live member is shown in their place.
    """
    named = take(members, members["protein"] >= 0)
    named = take(named, release.protein_ranks[named["protein"]] >= 0)
    shared = take(members, members["protein"] < 0)
    positions, proteins = release.proteins_by_sequence.join(shared["sequence"])
    copies = shared.take(positions)
    copies["protein"] = proteins
    copies["representative"] &= np.diff(positions, prepend=-1) > 0
    every = concatenate((named, copies), MEMBER)
    keys = every["cluster"].astype(np.int64) << 32 | release.protein_ranks[every["protein"]]
    rows = every.take(keys.argsort())[["cluster", "protein", "representative"]].astype(CLUSTER_ROW)
    starts = np.flatnonzero(np.diff(rows["cluster"], prepend=-1))
    sizes = np.diff(starts, append=len(rows))
    led = np.logical_or.reduceat(rows["representative"], starts)
    stand_in = np.where(led, -1, np.minimum.reduceat(rows["protein"], starts))
    rows["representative"] |= rows["protein"] == np.repeat(stand_in, sizes)
    return rows


def all_cluster_rows(release: Release, memory: int) -> Iterator[NDArray[np.void]]:
    return (cluster_rows(release, members) for members in whole_clusters(release, memory))
