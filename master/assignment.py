"""The stages that build clusters: assign and look back."""

from __future__ import annotations

from collections.abc import Iterator
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from allkin.align.sequences import Sequences
from allkin.core.adjacency import Adjacency
from allkin.core.arrays import offsets_of, runs_up_to, take
from allkin.master.clusters import NONE, Clusters, Policy
from allkin.master.curation import EVERY_COPY, curated_thresholds
from allkin.master.followers import find_leaders
from allkin.master.forecast import search_outlook
from allkin.master.leniency import leniency
from allkin.master.stage import Hits, Stage
from allkin.master.tiles import Searches, SearchTask, Span, tile_side
from allkin.protocol.alignment import HIT, Wanted
from allkin.protocol.calls import Call, task_function
from allkin.store.memberships import representatives, select_members
from allkin.store.spool import Spool
from allkin.store.tables import MEMBER, WHOLE

# The uncovered residues that found a cluster, and the score below which a hit covers nothing.
# Those of `paper` are from Wittwer et al. (2014).
COVERAGE = {"paper": (20, 0.0), "fast": (20, 0.0)}
# All pairs inside a batch are searched. For `paper` those with no representative are wasted.
BATCH_RESIDUES = {"paper": 60_000, "fast": 16_000_000}
_ONE_SEARCH_RESIDUES = 2_000_000
_BYTES_PER_HIT = 250  # a hit takes up to half of this while it is sorted and walked


class Assignment:
    """The clusters of a project as of its last checkpoint, and the batches of its open change."""

    def __init__(self, stage: Stage) -> None:
        self._stage, self._project = stage, stage.project
        project, settings, sequences = stage.project, stage.project.settings, stage.sequences.value
        self._exact = settings.method == "paper"
        # `paper` walks proteins and `fast` sequences.
        if self._exact:
            entrant, first_new = "protein", project.first_new_protein
            self._sequence_of = project.draft.protein_table["sequence"].copy()
        else:
            entrant, first_new = "sequence", project.first_new_sequence
            self._sequence_of = sequences.ids
        self._lengths = sequences.lengths[self._sequence_of]
        thresholds = curated_thresholds(project)
        seated = representatives(project.draft)
        curated = seated[:0]
        if len(thresholds):
            curated = select_members(project.draft, lambda rows: rows["cluster"] < len(thresholds))
        self._curated = _keys(curated["cluster"], curated[entrant])

        # The walk takes the curated representatives first, and then goes by id.
        ordinary = np.ones(len(self._lengths), bool)
        ordinary[curated[entrant][curated["representative"]]] = False
        self._order = ordinary.argsort(kind="stable")
        self._rank = self._order.argsort().astype(np.int32)

        # A curated cluster's thresholds are for each member's own hit.
        leaders = np.arange(len(self._lengths), dtype=np.int32)
        if not self._exact and not len(thresholds):
            alive = project.draft.copy_counts > 0
            leaders = stage.runner.call(Call(find_leaders, stage.sequences, alive)).copy()
            leaders[seated[entrant]] = seated[entrant]
        self._leads = leaders == np.arange(len(leaders))
        self._leaders, self._first_new = leaders, first_new
        self._followers = self._followers_from(0)
        self._new = self._order[(self._order >= first_new) & self._leads[self._order]]

        tolerance, covering_score = COVERAGE[settings.method]
        self._policy = Policy(
            int(settings.representatives),
            bool(settings.coverage),
            int(tolerance if settings.tolerance is None else settings.tolerance),
            float(covering_score if settings.covering_score is None else settings.covering_score),
            not self._exact,
            thresholds,
        )
        self._clusters = Clusters(
            self._policy, self._lengths, self._rank, seated["cluster"], seated[entrant]
        )

    def _followers_from(self, first: int) -> Adjacency:
        followers = first + np.flatnonzero(~self._leads[first:])
        return Adjacency.of(self._leaders[followers], followers, len(self._leaders))

    def _searches(self, wanted: Wanted) -> Searches:
        stage = self._stage
        points = stage.figures["leniency"] = stage.notes_of("assign")["leniency"]
        return Searches(
            stage.runner, stage.sequences, self._sequence_of, self._rank, points, wanted
        )

    def _batches(self) -> list[NDArray[np.int64]]:
        """As `assign` made them."""
        sizes = self._stage.notes_of("assign")["batch_sizes"]
        return np.split(self._new, offsets_of(sizes)[1:])[:-1]

    def assign(self) -> None:
        """Search each batch against the representatives and itself, then walk it."""
        stage, settings = self._stage, self._project.settings
        limit = settings.batch_residues or BATCH_RESIDUES[settings.method]
        sizes = [run.stop - run.start for run in runs_up_to(self._lengths[self._new], limit)]
        points = 0
        if not self._exact:
            points = stage.runner.call(Call(find_leniency, stage.sequences, self._leads))
        stage.follow([repr((sizes, points, self._policy[:-1])).encode()])
        stage.notes.update(batch_sizes=sizes, leniency=points)
        if not stage.notes.get("inherited"):
            self._inherit()
            stage.notes["inherited"] = True

        batches, shards = self._batches(), list[Span]()
        searches = self._searches(Wanted(segment=not self._exact, hits=True))
        for number in range(stage.notes.get("batches", 0), len(batches)):
            self._foresee(batches, number)
            shards = self._place(searches, batches[number], shards)
            stage.notes["batches"] = stage.figures["batches"] = number + 1
            stage.checkpoint()
        self._foresee(batches, len(batches))

    def _inherit(self) -> None:
        """New followers join the clusters that their leaders were in before the change."""
        followers = self._followers_from(self._first_new)
        if followers.starts[self._first_new]:
            wanted = followers.degrees > 0
            for rows in self._project.release.scan_members():
                self._follow(take(rows, wanted[rows["sequence"]]), followers)

    def _follow(self, members: NDArray[np.void], followers: Adjacency) -> None:
        positions, sequences = followers.join(members["sequence"])
        copies = members.take(positions)
        copies["sequence"], copies["representative"] = sequences, False
        self._project.add_members(copies)

    def _foresee(self, batches: list[NDArray[np.int64]], done: int) -> None:
        seated = np.where(self._clusters.is_representative, self._lengths, 0)
        starts = offsets_of([len(batch) for batch in batches])
        sizes, founders = (
            np.diff(offsets_of(residues[self._new])[starts]) for residues in (self._lengths, seated)
        )
        old = (self._lengths[self._leads].sum() - sizes.sum(), seated.sum() - founders.sum())
        outlook = search_outlook(*old, sizes, founders[:done], look_back=not self._exact)
        new = float(self._lengths[self._first_new :].sum())
        outlook["all"] = new * (float(self._lengths.sum()) - new / 2)
        self._stage.notes["outlook"] = outlook
        self._stage.expect(outlook["assign"])

    def _place(
        self, searches: Searches, entrants: NDArray[np.int64], shards: list[Span]
    ) -> list[Span]:
        """Returns the shards that it searched, most of which serve the next batch too."""
        stage, runner = self._stage, self._stage.runner
        earlier = self._order[: self._rank[entrants[0]]]
        seated = earlier[self._clusters.is_representative[earlier]]
        size = float(self._lengths[entrants].sum())
        side = tile_side(size * (size / 2 + self._lengths[seated].sum()), runner, self._exact)
        # One long search would not tell how far it has come.
        spans = searches.spans(entrants, side, least=1 + (size > _ONE_SEARCH_RESIDUES))
        reused = len(spans) > 1 or entrants[-1] != self._new[-1]
        shards = searches.shards(seated, side, shards, bool(reused))
        taper = runner.slots // 2 if runner.remote else 0
        tasks = chain(searches.across(spans, shards), searches.within(spans, taper))

        def count_inner_pairs(task: SearchTask) -> None:
            if task.shard is None:
                stage.notes["inner_cells"] = stage.notes.get("inner_cells", 0) + task.cost
                pairs = stage.figures["pairs"] - counted[0]
                stage.notes["inner_pairs"] = stage.notes.get("inner_pairs", 0) + pairs
            counted[0] = stage.figures["pairs"]

        counted, room = [stage.figures["pairs"]], max(stage.memory // _BYTES_PER_HIT, 1)
        places = np.full(len(self._rank), -1)
        places[entrants] = np.arange(len(entrants))
        scratch = self._project.scratch
        with Spool(HIT, key="entrant", keys=len(places), room=room, folder=scratch) as spool:
            stage.run(tasks, spool.add, count_inner_pairs)
            for run, hits in spool.parts(places):
                self._store(*self._clusters.walk(entrants[run], hits).T)
        return shards

    def look_back(self) -> None:
        """Search each batch's members against the new representatives of the later batches."""
        stage, batches, founded = self._stage, self._batches(), self._clusters.founded
        is_member = (self._project.draft.copy_counts > 0) & ~self._clusters.is_representative
        is_member &= self._leads
        groups = [np.arange(self._project.first_new_sequence), *batches]
        founders = self._new[founded[self._new] != NONE][::-1]  # so each group takes a prefix
        counts = np.cumsum([(founded[batch] != NONE).sum() for batch in batches[::-1]])[::-1]
        cells = stage.notes_of("assign")["outlook"]["look_back"]
        side = stage.notes.setdefault("side", tile_side(cells, stage.runner, exact=False))
        searches = self._searches(Wanted(hits=True))

        def plan() -> Iterator[SearchTask]:
            shards: list[Span] = []
            for group, count in zip(groups, counts, strict=False):
                shards = searches.shards(founders[:count], side, shards)
                spans = searches.spans(group[is_member[group]], side, len(shards) > 1)[::-1]
                while spans:  # a span's index goes with its last task
                    yield from searches.across([spans.pop()], shards)

        def join(hits: Hits) -> None:
            self._store(founded[hits["entrant"]], hits["other"], False, hits["start"], hits["end"])

        stage.run_resumably(plan, join)

    def _store(
        self,
        clusters: NDArray[np.integer],
        entrants: NDArray[np.integer],
        representative: NDArray[np.integer] | bool,
        start: NDArray[np.integer],
        end: NDArray[np.integer],
    ) -> None:
        members = np.empty(len(clusters), MEMBER)
        members["cluster"], members["representative"] = clusters, representative
        members["sequence"] = self._sequence_of[entrants] if self._exact else entrants
        members["protein"] = entrants if self._exact else EVERY_COPY
        # `paper` tests all pairs, and ranges on different representatives cannot be compared.
        ranged = not self._exact and self._policy.representatives == 1
        whole = (clusters < len(self._policy.curated)) | (not ranged)
        members["start"] = np.where(whole, WHOLE[0], np.minimum(start, WHOLE[1]))
        members["end"] = np.where(whole, WHOLE[1], np.minimum(end, WHOLE[1]))
        if len(self._curated):
            members = members[~np.isin(_keys(clusters, entrants), self._curated)]
        self._project.add_members(members)
        self._follow(members, self._followers)


@task_function
def find_leniency(sequences: Sequences, leads: NDArray[np.bool_]) -> int:
    return int(leniency(sequences.take(np.flatnonzero(leads))))


def _keys(clusters: NDArray[np.integer], entrants: NDArray[np.integer]) -> NDArray[np.int64]:
    return clusters.astype(np.int64) << 32 | entrants
