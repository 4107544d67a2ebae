"""The stages that test listed pairs: those inside a cluster, and those that share a homolog."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

import numpy as np
from numpy.typing import NDArray

from allkin.core.adjacency import Adjacency
from allkin.core.arrays import take
from allkin.master.bitmaps import Ids, Sets
from allkin.master.candidates import Candidates, PairList, TwoHops, keep_strongest, pair_lists
from allkin.master.stage import Stage
from allkin.protocol.tasks import PairTask
from allkin.store.memberships import cluster_count

BRIDGES = 4  # how many of a sequence's best homologs lead on to further ones

# A task holds a share of the stage's cells, within these bounds.
TASKS = 256
QUICK_CELLS = 4e9, 2e10
EXACT_CELLS = 1e8, 1e9
# A waiting task holds its sequences, a byte for every 300 cells or so. Each slot has eight such
# tasks, and together they may take a quarter of the memory.
CELLS_PER_BYTE = 300 / 8 / 4
SAMPLED_ROWS = 2000  # tell the stage's cells


class Pairing:
    """Plans from the project as it stood when the stage began, also after a restart."""

    def __init__(self, stage: Stage) -> None:
        self._stage, self._project = stage, stage.project
        self._sequences = stage.project.sequences()
        self._mark = stage.notes.setdefault("mark", stage.project.pair_mark())
        self._alive = np.zeros(len(self._sequences), bool)
        self._alive[stage.project.proteins()["sequence"]] = True
        self._new = self._sequences.ids >= stage.project.first_new_sequence
        self._clusters = cluster_count(stage.project.draft)
        # Sequences are labelled in order of their oldest cluster, so that a family's lie together.
        homes = np.full(len(self._sequences), np.iinfo(np.int32).max, np.int32)
        for members in stage.project.draft.scan_members():
            np.minimum.at(homes, members["sequence"], members["cluster"])
        self._labelled = homes.argsort(kind="stable").astype(np.int32)
        self._labels = np.empty_like(self._labelled)
        self._labels[self._labelled] = self._sequences.ids

    def inside_clusters(self) -> None:
        """Test the pairs that have come to share a cluster, and each new sequence with itself."""
        old = self._project.first_new_member
        rows = self._new.copy()
        for members in self._project.draft.scan_members(old):
            rows[members["sequence"]] = True
        routes, known = (self._through_clusters(), self._through_clusters(0)), self._known()
        self._test(rows, routes, self._through_clusters(old), self._sets(known), self._new)

    def through_homologs(self) -> None:
        """Test each new sequence with the homologs of its best homologs, and the reverse."""
        best = np.full((len(self._sequences), BRIDGES), -1, np.int32)
        scores = np.zeros(best.shape)
        for chunk in self._project.scan_pairs(("first", "second", "score"), self._mark):
            first, second, values = (
                chunk[column][chunk["first"] != chunk["second"]]
                for column in ("first", "second", "score")
            )
            keep_strongest(best, scores, first, second, values)
            keep_strongest(best, scores, second, first, values)
        sources, bridges = np.nonzero(best >= 0)[0], best[best >= 0]
        homologs = self._known()
        known, bridged = self._sets(homologs), self._sets(self._links(bridges, sources))
        routes = (self._links(sources, bridges), known), (homologs, bridged)
        tested = self._through_clusters()
        self._test(self._new, routes, tested, known, np.zeros_like(self._new))

    def _links(self, sources: NDArray[np.integer], targets: NDArray[np.integer]) -> Adjacency:
        return Adjacency.gather(
            lambda: [(sources, targets)], len(self._sequences), scratch=self._project.scratch
        )

    def _sets(self, links: Adjacency) -> Sets:
        return Sets.pack(links, self._labels, self._project.scratch)

    def _through_clusters(self, stop: int | None = None) -> TwoHops:
        """By the rows of members up to `stop`."""
        draft = self._project.draft

        def chunks(source: str, target: str) -> Iterator[tuple[Ids, Ids]]:
            for members in draft.scan_members(stop=stop):
                members = take(members, self._alive[members["sequence"]])
                yield members[source], members[target]

        clusters, scratch = self._clusters, self._project.scratch
        return (
            Adjacency.gather(
                partial(chunks, "sequence", "cluster"), len(self._sequences), scratch=scratch
            ),
            self._sets(
                Adjacency.gather(partial(chunks, "cluster", "sequence"), clusters, scratch=scratch)
            ),
        )

    def _known(self) -> Adjacency:
        def chunks() -> Iterator[tuple[Ids, Ids]]:
            for chunk in self._project.scan_pairs(("first", "second"), self._mark):
                yield chunk["first"], chunk["second"]
                yield chunk["second"], chunk["first"]

        return Adjacency.gather(chunks, len(self._sequences), scratch=self._project.scratch)

    def _test(
        self,
        is_row: NDArray[np.bool_],
        routes: tuple[TwoHops, TwoHops],
        tested: TwoHops,
        known: Sets,
        with_itself: NDArray[np.bool_],
    ) -> None:
        # A pair goes to its longer sequence, whose profile then serves all of its partners.
        lengths = self._sequences.lengths
        rows = self._sequences.ids[is_row & self._alive]
        rows = rows[lengths[rows].argsort(kind="stable")]
        turns = np.where(self._alive, -1, len(rows)).astype(np.int32)
        turns[rows] = np.arange(len(rows))
        candidates = Candidates(routes, tested, known, with_itself, self._labelled, lengths, turns)
        least, most = QUICK_CELLS if self._project.settings.method == "fast" else EXACT_CELLS
        stride = len(rows) // SAMPLED_ROWS + 1
        sample = pair_lists(candidates, rows[stride // 2 :: stride].copy(), int(most))
        cells = float(stride * sum(pair_list.cells for pair_list in sample))
        self._stage.expect(cells)

        def task(pair_list: PairList) -> PairTask:
            return PairTask(self._sequences.take(pair_list.ids), *pair_list[1:])

        fitting = self._stage.memory * CELLS_PER_BYTE / (self._stage.executor.slots + 1)
        limit = int(min(max(min(cells / TASKS, fitting), least), most))
        limit = self._stage.notes.setdefault("limit", limit)
        plan = (partial(task, pair_list) for pair_list in pair_lists(candidates, rows, limit))
        for pairs in self._stage.run_resumably(plan):
            self._project.add_pairs(pairs)
