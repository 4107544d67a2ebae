"""The stages that build clusters: assign and look back."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import chain
from tempfile import TemporaryFile

import numpy as np
from numpy.typing import NDArray

from allkin.align.pairs import SeedOptions
from allkin.core.arrays import runs_up_to, take
from allkin.master import tiles
from allkin.master.clusters import Clusters, Policy
from allkin.master.curation import EVERY_COPY, curated_thresholds
from allkin.master.hits import Spool, hits_of
from allkin.master.leniency import leniency
from allkin.master.stage import Stage
from allkin.protocol.tasks import Block, SearchTask
from allkin.store.memberships import representatives, select_members
from allkin.store.project import MEMBER

# The uncovered residues that found a cluster, and the score below which a hit covers nothing.
# Those of `paper` are from Wittwer et al. (2014).
COVERAGE = {"paper": (20, 0.0), "fast": (20, 0.0)}
# All pairs inside a batch are searched. For `paper` those with no representative are wasted.
BATCH_RESIDUES = {"paper": 60_000, "fast": 6_000_000}


class Assignment:
    """The clusters of a project as of its last checkpoint, and the batches of its open change."""

    def __init__(self, stage: Stage) -> None:
        self._stage, self._project = stage, stage.project
        project, settings = stage.project, stage.project.settings
        self._exact = settings.method == "paper"
        self._sequences = project.sequences()
        self._leniency = stage.figures["leniency"] = 0 if self._exact else leniency(self._sequences)
        proteins = project.proteins()
        # `paper` walks proteins and `fast` sequences.
        if self._exact:
            entrant, first_new = "protein", project.first_new_protein
            self._sequence_of, self._alive = project.draft.protein_table["sequence"], proteins["id"]
        else:
            entrant, first_new = "sequence", project.first_new_sequence
            self._sequence_of, self._alive = self._sequences.ids, np.unique(proteins["sequence"])
        self._lengths = self._sequences.lengths[self._sequence_of]
        thresholds = curated_thresholds(project)
        curated = select_members(project.draft, lambda rows: rows["cluster"] < len(thresholds))
        self._curated = _keys(curated["cluster"], curated[entrant])

        # The walk takes the curated representatives first, and then goes by id.
        ordinary = np.ones(len(self._lengths), bool)
        ordinary[curated[entrant][curated["representative"]]] = False
        self._order = order = ordinary.argsort(kind="stable")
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
        seated = representatives(project.draft)
        self._clusters = Clusters(
            policy, self._lengths, self._rank, seated["cluster"], seated[entrant]
        )
        self._shards: dict[tuple[int, int], Block] = {}

    def assign(self) -> None:
        """Search each batch against the representatives and itself, then walk it."""
        stage = self._stage
        sizes = np.array([self._lengths[batch].sum() for batch in self._batches], float)
        before = self._lengths[self._clusters.is_representative].sum()
        stage.notes.setdefault("total", float(before * sizes.sum() + sizes.sum() ** 2 / 2))
        stage.expect(stage.notes["total"])
        for number in range(stage.notes.get("batches", 0), len(self._batches)):
            entrants = self._batches[number]
            self._place(entrants)
            # Later batches are spared the entrants that did not become representatives.
            spared = self._lengths[entrants[~self._clusters.is_representative[entrants]]].sum()
            stage.advance(float(spared * sizes[number + 1 :].sum()))
            stage.notes["batches"] = stage.figures["batches"] = number + 1
            stage.checkpoint()

    def _place(self, entrants: NDArray[np.int64]) -> None:
        scratch, count, memory = self._project.scratch, len(self._rank), self._stage.memory
        with TemporaryFile(dir=scratch) as one, TemporaryFile(dir=scratch) as other:
            forward, backward = Spool(one, count, memory), Spool(other, count, memory)
            for pairs in self._search(entrants):
                if not self._exact:
                    self._project.add_pairs(pairs)
                    pairs = _telling(pairs)
                    backward.add(hits_of(pairs, self._rank, later=False))
                forward.add(hits_of(pairs, self._rank, later=True))
            for some, hits in forward.runs(entrants):
                self._store(self._clusters.walk(some, hits))
            for _, hits in backward.runs(self._order):
                self._store(self._clusters.join(hits))

    def _search(self, entrants: NDArray[np.int64]) -> Iterator[NDArray[np.void]]:
        batch, shards = self._block(entrants), self._shards_before(entrants[0])
        executor = self._stage.executor
        executor.publish(batch)
        size = len(batch.sequences.residues)
        cells = size * (size / 2 + sum(len(shard.sequences.residues) for shard in shards))
        side = tiles.tile_side(cells, executor, self._stage.memory, self._exact)
        taper = 0 if executor.one_process else executor.slots // 2
        plan = chain(tiles.across(batch, shards, side), tiles.within(batch, side, taper))
        return self._stage.run(make(self._seed_options()) for make in plan)

    def _seed_options(self) -> SeedOptions:
        stage = self._stage
        return SeedOptions(
            self._leniency, tiles.most_candidates(stage.memory, stage.executor.slots)
        )

    def look_back(self) -> None:
        """Search each batch's new representatives against the members from before the batch."""
        stage, seated = self._stage, self._clusters.is_representative
        members = self._alive[~seated[self._alive]]
        ranks = self._rank[members]  # ascending, as only representatives are out of order
        rounds = [
            (batch[seated[batch]], members[: ranks.searchsorted(self._rank[batch[0]])])
            for batch in self._batches
        ]
        cells = sum(float(self._lengths[a].sum()) * self._lengths[b].sum() for a, b in rounds)
        side = stage.notes.setdefault(
            "side", tiles.tile_side(cells, stage.executor, stage.memory, False)
        )
        stage.expect(float(cells))

        def plan() -> Iterator[partial[SearchTask]]:
            for founders, earlier in rounds:
                shards = list(tiles.blocks_of(self._sequences, founders))
                for queries in tiles.blocks_of(self._sequences, earlier):
                    for make in tiles.across(queries, shards, side):
                        yield partial(make, self._seed_options())

        for pairs in stage.run_resumably(plan()):
            self._project.add_pairs(pairs)
            self._store(self._clusters.join(hits_of(_telling(pairs), self._rank, later=False)))

    def _block(self, entrants: NDArray[np.int64]) -> Block:
        sequences = self._sequences.take(self._sequence_of[entrants])
        return Block(replace(sequences, ids=entrants.astype(np.int32)))

    def _shards_before(self, entrant: int) -> list[Block]:
        earlier = self._rank < self._rank[entrant]
        seated = np.flatnonzero(self._clusters.is_representative & earlier)
        seated = seated[self._rank[seated].argsort()]
        known, self._shards = self._shards, {}
        for run in tiles.shard_runs(self._lengths[seated]):
            key = run.start, run.stop
            self._shards[key] = known.get(key) or self._block(seated[run])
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
