"""The stages that build clusters: assign and look back."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain

import numpy as np
from numpy.typing import NDArray

from allkin.master import tiles
from allkin.master.clusters import Clusters, Policy, hits_of
from allkin.master.curation import EVERY_COPY, curated_thresholds
from allkin.master.stage import Stage
from allkin.protocol.tasks import Block, SearchTask
from allkin.store.groups import runs_up_to, take
from allkin.store.project import MEMBER, Project

# The uncovered residues that found a cluster, and the score below which a hit covers nothing.
# Those of `paper` are from Wittwer et al. (2014).
COVERAGE = {"paper": (20, 0.0), "fast": (20, 0.0)}
# All pairs inside a batch are searched. For `paper` those with no representative are wasted.
BATCH_RESIDUES = {"paper": 60_000, "fast": 6_000_000}


class Assignment:
    """The clusters of a project as of its last checkpoint, and the batches of its open change."""

    def __init__(self, project: Project) -> None:
        self._project, settings = project, project.settings
        self._exact = settings.method == "paper"
        self._sequences = project.sequences()
        proteins, members = project.proteins(), project.members()
        # `paper` walks proteins and `fast` sequences.
        if self._exact:
            entrant, first_new = "protein", project.first_new_protein
            self._sequence_of, self._alive = project.draft.protein_table["sequence"], proteins["id"]
        else:
            entrant, first_new = "sequence", project.first_new_sequence
            self._sequence_of, self._alive = self._sequences.ids, np.unique(proteins["sequence"])
        self._lengths = self._sequences.lengths[self._sequence_of]
        thresholds = curated_thresholds(project)
        curated = take(members, members["cluster"] < len(thresholds))
        self._curated = _keys(curated["cluster"], curated[entrant])

        # The walk takes the curated representatives first, and then goes by id.
        ordinary = np.ones(len(self._lengths), bool)
        ordinary[curated[entrant][curated["representative"]]] = False
        order = ordinary.argsort(kind="stable")
        self._rank, new = order.argsort(), order[order >= first_new]
        limit = settings.batch_residues or BATCH_RESIDUES[settings.method]
        self._batches = [new[run] for run in runs_up_to(self._lengths[new], limit)]

        tolerance, covering_score = COVERAGE[settings.method]
        policy = Policy(
            int(settings.representatives),
            bool(settings.coverage),
            int(tolerance if settings.tolerance is None else settings.tolerance),
            float(covering_score if settings.covering_score is None else settings.covering_score),
            thresholds,
        )
        seated = take(members, members["representative"])
        self._clusters = Clusters(
            policy, self._lengths, self._rank, seated["cluster"], seated[entrant]
        )
        self._shards: dict[tuple[int, int], Block] = {}

    def assign(self, stage: Stage) -> None:
        """Search each batch against the representatives and itself, then walk it."""
        sizes = np.array([self._lengths[batch].sum() for batch in self._batches], float)
        before = self._lengths[self._clusters.is_representative].sum()
        stage.notes.setdefault("total", float(before * sizes.sum() + sizes.sum() ** 2 / 2))
        stage.expect(stage.notes["total"])
        for number in range(stage.notes.get("batches", 0), len(self._batches)):
            entrants = self._batches[number]
            self._place(stage, entrants)
            # Later batches are spared the entrants that did not become representatives.
            spared = self._lengths[entrants[~self._clusters.is_representative[entrants]]].sum()
            stage.advance(float(spared * sizes[number + 1 :].sum()))
            stage.notes["batches"] = stage.figures["batches"] = number + 1
            stage.checkpoint()

    def _place(self, stage: Stage, entrants: NDArray[np.int64]) -> None:
        batch, shards = self._block(entrants), self._shards_before(entrants[0])
        stage.executor.publish(batch)
        size = len(batch.sequences.residues)
        cells = size * (size / 2 + sum(len(shard.sequences.residues) for shard in shards))
        slots = stage.executor.slots
        side = tiles.tile_side(cells, slots, self._exact)
        plan = chain(tiles.across(batch, shards, side), tiles.within(batch, side, slots // 2))
        forward, backward = [], []
        for _, pairs in stage.run(make() for make in plan):
            if not self._exact:
                self._project.add_pairs(pairs)
                pairs = _telling(pairs)
                backward.append(hits_of(pairs, self._rank, later=False))
            forward.append(hits_of(pairs, self._rank, later=True))
        self._store(self._clusters.walk(entrants, forward))
        self._store(self._clusters.join(backward))

    def look_back(self, stage: Stage) -> None:
        """Search each batch's new representatives against the members from before the batch."""
        seated = self._clusters.is_representative
        members = self._alive[~seated[self._alive]]
        ranks = self._rank[members]  # ascending, as only representatives are out of order
        rounds = [
            (batch[seated[batch]], members[: ranks.searchsorted(self._rank[batch[0]])])
            for batch in self._batches
        ]
        cells = sum(float(self._lengths[a].sum()) * self._lengths[b].sum() for a, b in rounds)
        side = stage.notes.setdefault("side", tiles.tile_side(cells, stage.executor.slots, False))
        stage.expect(float(cells))

        def plan() -> Iterator[partial[SearchTask]]:
            for representatives, earlier in rounds:
                shards = list(tiles.blocks_of(self._sequences, representatives))
                for queries in tiles.blocks_of(self._sequences, earlier):
                    yield from tiles.across(queries, shards, side)

        for pairs in stage.run_resumably(plan()):
            self._project.add_pairs(pairs)
            self._store(self._clusters.join([hits_of(_telling(pairs), self._rank, later=False)]))

    def _block(self, entrants: NDArray[np.int64]) -> Block:
        sequences = self._sequences.take(self._sequence_of[entrants])
        return Block(replace(sequences, ids=entrants.astype(np.int32)))

    def _shards_before(self, entrant: int) -> list[Block]:
        earlier = self._rank < self._rank[entrant]
        representatives = np.flatnonzero(self._clusters.is_representative & earlier)
        representatives = representatives[self._rank[representatives].argsort()]
        known, self._shards = self._shards, {}
        for run in tiles.shard_runs(self._lengths[representatives]):
            key = run.start, run.stop
            self._shards[key] = known.get(key) or self._block(representatives[run])
        return list(self._shards.values())

    def _store(self, rows: NDArray[np.int64]) -> None:
        rows = rows[~np.isin(_keys(rows[:, 0], rows[:, 1]), self._curated)]
        members = np.empty(len(rows), MEMBER)
        members["cluster"], entrants, members["representative"] = rows.T
        members["sequence"] = self._sequence_of[entrants]
        members["protein"] = entrants if self._exact else EVERY_COPY
        self._project.add_members(members)


def _telling(pairs: NDArray[np.void]) -> NDArray[np.void]:
    """Weak matches of composition alone would fill clusters with unrelated proteins."""
    return take(pairs, pairs["kept"] | ~pairs["biased"])


def _keys(clusters: NDArray[np.integer], entrants: NDArray[np.integer]) -> NDArray[np.int64]:
    return clusters.astype(np.int64) << 32 | entrants
