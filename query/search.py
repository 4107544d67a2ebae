"""New sequences against a release, which does not change."""

from __future__ import annotations

from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import cached_property
from itertools import permutations

import numpy as np
from numpy.typing import NDArray

from allkin.align.aligner import Aligner
from allkin.align.pairs import PAIR, SeedOptions
from allkin.align.sequences import Sequences
from allkin.core.adjacency import Adjacency
from allkin.core.allocation import working_memory
from allkin.core.arrays import concatenate, runs_up_to, take
from allkin.families import variants
from allkin.master.leniency import leniency
from allkin.query.catalog import Catalog
from allkin.query.placement import Placement, place
from allkin.query.queries import SearchHits
from allkin.store.genome import Genome
from allkin.store.protein_pairs import Pairs
from allkin.store.release import turn

BRIDGES = 4  # how many of a query's best homologs lead on to further ones
QUERY_RESIDUES = 1 << 21  # searched at a time
# Many queries need many targets at a time to fill the vectors; for few, the cache counts more.
TARGET_RESIDUES = 1 << 22, 1 << 24
_TARGETS_PER_QUERY = 32
_BYTES_PER_TARGET_RESIDUE = 40


class Searcher:
    """Holds the release's sequences between searches."""

    def __init__(self, catalog: Catalog, threads: int = 1, memory: int | None = None) -> None:
        self._catalog, self._release, self._threads = catalog, catalog.release, threads
        self._aligner = self._new_aligner(keep_biased=self._release.settings.rule.keep_biased)
        self._aligner.warm_up()
        self._sequences = sequences = self._release.sequences()
        self._live = self._release.copy_counts > 0
        # Only exemplars are searched. Their variants are tested with the queries that they match.
        exemplars, live = sequences.ids, np.flatnonzero(self._live)
        if self._release.has(variants.NAME):
            exemplars = self._release.derived(variants.NAME).read("exemplars")
        self._variants = Adjacency.of(exemplars[live], live, len(sequences))
        searched = np.flatnonzero(self._variants.degrees)
        self._targets = sequences.take(searched) if len(searched) < len(sequences) else sequences
        self._seed_options = SeedOptions(leniency(sequences))
        self._room = working_memory(memory) // (threads * _BYTES_PER_TARGET_RESIDUE)

    def _new_aligner(self, *, keep_biased: bool) -> Aligner:
        rule = replace(self._release.settings.rule, keep_biased=keep_biased)
        return Aligner(self._release.scoring, rule, exact=False, threads=self._threads)

    @cached_property
    def _aligner_with_biased(self) -> Aligner:
        return self._new_aligner(keep_biased=True)

    def search(self, queries: Genome) -> SearchHits:
        # While they are aligned, the queries are numbered after the release's sequences.
        first_id = len(self._sequences)
        encoded = Sequences.encode(queries.letters, first_id + np.arange(len(queries.ids)))
        placements, kept = [], []
        for run in runs_up_to(encoded.lengths, QUERY_RESIDUES):
            batch = encoded.slice(run.start, run.stop)
            pairs = self._seeded(self._aligner, batch)
            pairs = concatenate((pairs, self._through_homologs(batch, pairs)), PAIR)
            biased = self._with_only_biased(batch, pairs)
            pairs = _best_first(pairs)
            placements += place(self._catalog, queries.ids[run], batch, pairs, biased)
            pairs["first"] -= first_id
            kept.append(take(pairs, pairs["kept"]))
        placements += [
            Placement(name, 0, note=f"It was not searched: {reason}.")
            for name, reason in queries.excluded.items()
        ]
        return SearchHits(placements, concatenate(kept, PAIR))

    def _seeded(self, aligner: Aligner, queries: Sequences) -> Pairs:
        least, most = TARGET_RESIDUES
        limit = min(max(_TARGETS_PER_QUERY * len(queries.residues), least), most, self._room)
        indexed, targets = aligner.index(queries), self._targets

        def search(run: slice) -> Pairs:
            part = targets.slice(run.start, run.stop)
            return self._query_first(aligner.search(indexed, part, self._seed_options).pairs)

        with ThreadPoolExecutor(self._threads) as pool:
            return concatenate(pool.map(search, runs_up_to(targets.lengths, limit)), PAIR)

    def _query_first(self, pairs: Pairs) -> Pairs:
        turn(pairs, pairs["first"] < len(self._sequences))
        return pairs

    def _through_homologs(self, queries: Sequences, known: Pairs) -> Pairs:
        """Test the homologs of each query's best homologs, as a run does, and all variants."""
        known = _best_first(known)
        ranks = np.arange(len(known)) - known["first"].searchsorted(known["first"])
        bridges = take(known, ranks < BRIDGES)
        positions, partners = self._partners(bridges["second"])
        places, others = self._variants.join(known["second"])
        firsts = np.concatenate((bridges["first"][positions], known["first"][places]))
        keys = np.sort(firsts.astype(np.int64) << 32 | np.concatenate((partners, others)))
        keys = keys[(np.diff(keys, prepend=-1) > 0) & self._live[keys & 0xFFFFFFFF]]
        keys = np.setdiff1d(keys, known["first"].astype(np.int64) << 32 | known["second"], True)
        targets, second = np.unique(keys & 0xFFFFFFFF, return_inverse=True)
        found = self._aligner.align(
            queries.followed_by(self._sequences.take(targets)),
            ((keys >> 32) - queries.ids[0]).astype(np.int32),
            (second + len(queries)).astype(np.int32),
        )
        return self._query_first(found.pairs)

    def _partners(self, sequences: NDArray[np.int32]) -> tuple[NDArray[np.int64], NDArray]:
        """For each stored pair of each of these: the position in `sequences`, and the other."""
        wanted = np.zeros(len(self._sequences), np.bool_)
        wanted[sequences] = True
        links = []
        for pairs in self._release.select_pairs(
            np.flatnonzero(wanted), columns=("first", "second")
        ):
            for one, other in permutations((pairs["first"], pairs["second"])):
                links.append((one[wanted[one]], other[wanted[one]]))
        return Adjacency.gather(lambda: links, len(wanted)).join(sequences)

    def _with_only_biased(self, queries: Sequences, pairs: Pairs) -> NDArray[np.int32]:
        """The queries that would have a homolog if the project kept biased pairs."""
        lone = np.flatnonzero(~np.isin(queries.ids, pairs["first"][pairs["kept"]]))
        if self._release.settings.rule.keep_biased or not len(lone):
            return queries.ids[:0]
        # A second search is spent only on those simple enough to match their own reversal.
        forward = queries.take(lone)
        backward = np.concatenate([forward[k][::-1] for k in range(len(lone))])
        both = forward.followed_by(Sequences(forward.ids, forward.offsets, backward))
        places = np.arange(len(lone), dtype=np.int32)
        simple = self._aligner_with_biased.align(both, places, places + len(lone)).pairs["first"]
        if not len(simple):
            return simple
        found = self._seeded(self._aligner_with_biased, queries.take(simple - queries.ids[0]))
        return found["first"][found["kept"] & found["biased"]]


def _best_first(pairs: Pairs) -> Pairs:
    return pairs.take(np.lexsort((pairs["second"], -pairs["score"], pairs["first"])))
