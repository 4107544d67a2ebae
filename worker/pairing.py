"""The tasks that list pairs and test them: those inside a cluster, and those that share a homolog.

A pair belongs to its row: the longer of its sequences, among those that the change concerns.
"""

from __future__ import annotations

import tempfile
from collections.abc import Iterator, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.align.sequences import Sequences
from allkin.core.adjacency import Adjacency
from allkin.core.scatter import scatter
from allkin.protocol.alignment import HIT, Memberships, TaskOutcome
from allkin.protocol.calls import task_function
from allkin.protocol.host import Host
from allkin.store.segments import build_segment, read_segment
from allkin.worker.bitmaps import Ids, Sets
from allkin.worker.candidates import Candidates, Route, cells_of_rows, pairs_of_rows
from allkin.worker.places import lone_places, places_of

# The columns `first` and `second`, as records or as the bytes of a packed piece.
KnownPairs = Sequence[NDArray[Any]]


@task_function
def inside_clusters(
    host: Host,
    sequences: Sequences,
    alive: NDArray[np.bool_],
    members: Memberships,
    rows: Ids,
    known: KnownPairs,
    first_new: int,
) -> Candidates:
    """The pairs that have come to meet in a cluster, and each new sequence with itself."""
    links = _Links(host, sequences, alive, members)
    routes = links.through_clusters(), links.through_clusters(0)
    tested, homologs = links.through_clusters(members.old), links.sets(links.homologs(known))
    return links.candidates(rows, routes, tested, homologs, sequences.ids >= first_new)


@task_function
def through_homologs(
    host: Host,
    sequences: Sequences,
    alive: NDArray[np.bool_],
    members: Memberships,
    rows: Ids,
    known: KnownPairs,
    best: NDArray[np.int32],
) -> Candidates:
    """Each row with the homologs of its `best` homologs, and the reverse."""
    links = _Links(host, sequences, alive, members)
    sources, bridges = np.nonzero(best >= 0)[0], best[best >= 0]
    homologs = links.homologs(known)
    homolog_sets, bridged = links.sets(homologs), links.sets(links.of(bridges, sources))
    alone = lone_places(len(alive))
    routes = Route(links.of(sources, bridges), alone, homolog_sets), Route(homologs, alone, bridged)
    return links.candidates(
        rows, routes, links.through_clusters(), homolog_sets, np.zeros_like(alive)
    )


@task_function
def count_cells(candidates: Candidates, start: int, stop: int) -> NDArray[np.int64]:
    return cells_of_rows(candidates, candidates.rows[start:stop])


@task_function
def pair(
    host: Host, sequences: Sequences, candidates: Candidates, start: int, stop: int, cells: int
) -> TaskOutcome:
    first, second = pairs_of_rows(candidates, candidates.rows[start:stop], cells)
    found = host.aligner.align(sequences, first, second)
    segment = build_segment(found.pairs) if len(found.pairs) else b""
    count = np.count_nonzero(found.pairs["first"] != found.pairs["second"])
    return TaskOutcome(segment, np.empty(0, HIT), found.work | {"pairs": count})


class _Links:
    def __init__(
        self, host: Host, sequences: Sequences, alive: NDArray[np.bool_], members: Memberships
    ) -> None:
        self._lengths, self._alive, self._members = sequences.lengths, alive, members
        self._scratch = host.scratch or Path(tempfile.gettempdir())
        self._gather = partial(Adjacency.gather, scratch=self._scratch, place=scatter)
        # Sequences are labelled in order of their oldest cluster, so that a family's lie together.
        homes = np.full(len(alive), np.iinfo(np.int32).max, np.int32)
        np.minimum.at(homes, members.sequences, members.clusters)
        self._labelled = homes.argsort(kind="stable").astype(np.int32)
        self._labels = np.empty_like(self._labelled)
        self._labels[self._labelled] = sequences.ids
        self._place_of, self._places = places_of(members)

    def of(self, sources: NDArray[np.integer], targets: NDArray[np.integer]) -> Adjacency:
        links = sources.astype(np.int32, copy=False), targets.astype(np.int32, copy=False)
        return self._gather(lambda: [links], len(self._alive))

    def sets(self, links: Adjacency) -> Sets:
        return Sets.pack(links, self._labels, self._scratch)

    def through_clusters(self, stop: int | None = None) -> Route:
        """By the memberships up to `stop`."""
        places, sequences = self._place_of[:stop], self._members.sequences[:stop]
        members = self._gather(lambda: [(places, sequences)], len(self._places))
        return Route(self.of(sequences, places), self._places, self.sets(members))

    def homologs(self, known: KnownPairs) -> Adjacency:
        def both_ways() -> Iterator[tuple[Ids, Ids]]:
            for part in known:
                packed = part.dtype == np.uint8
                pairs = read_segment(part.tobytes(), ("first", "second")) if packed else part
                live = self._alive[pairs["first"]] & self._alive[pairs["second"]]
                first, second = pairs["first"][live], pairs["second"][live]
                yield first, second
                yield second, first

        return self._gather(both_ways, len(self._alive))

    def candidates(
        self,
        rows: Ids,
        routes: tuple[Route, Route],
        tested: Route,
        known: Sets,
        with_itself: NDArray[np.bool_],
    ) -> Candidates:
        turns = np.where(self._alive, -1, len(rows)).astype(np.int32)
        turns[rows] = np.arange(len(rows))
        labelled, lengths = self._labelled, self._lengths
        return Candidates(rows, routes, tested, known, with_itself, labelled, lengths, turns)
