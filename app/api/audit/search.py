"""The exact search of some sequences against all."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import numpy as np
from numpy.typing import NDArray

from allkin.align.aligner import Aligner
from allkin.align.pairs import PAIR
from allkin.align.screens import NumbaScreen
from allkin.align.sequences import cells_between
from allkin.core.arrays import concatenate, take
from allkin.master import tiles
from allkin.protocol.tasks import Block, SearchTask
from allkin.store.protein_pairs import Pairs, protein_pair_counts
from allkin.store.release import Release

Ids = NDArray[np.integer]

_TILE_SIDE = 250_000  # residues; a tile takes under a second
_CANDIDATES_PER_TASK = 2000
_ROUNDING = 0.01  # refinement decides the first pass, and may round a score up by this much


def pair_keys(first: Ids, second: Ids) -> NDArray[np.int64]:
    """One number for each pair, whichever way round it is."""
    return np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)


class ExactSearch:
    """Exact refinement is slow, so it skips the pairs that the release has kept."""

    def __init__(self, release: Release, threads: int) -> None:
        self.cells = 0  # of all searches so far
        self._release, self._threads = release, threads
        self._sequences = release.sequences()
        rule = release.settings.rule
        self._screen = NumbaScreen(release.scoring, rule.first_pass_score - _ROUNDING)
        self._aligner = Aligner(release.scoring, rule, exact=True)
        self._aligner.warm_up()

    def known(self, ids: Ids) -> NDArray[np.int64]:
        """The sorted keys of these sequences' kept pairs."""
        wanted = np.zeros(len(self._sequences), np.bool_)
        wanted[ids] = True
        keys = [np.empty(0, np.int64)]
        for pairs in self._release.scan_pairs():
            pairs = take(pairs, pairs["kept"] & (wanted[pairs["first"]] | wanted[pairs["second"]]))
            pairs = take(pairs, protein_pair_counts(self._release.copy_counts, pairs) > 0)
            keys.append(pair_keys(pairs["first"], pairs["second"]))
        return np.sort(np.concatenate(keys))

    def missed(self, ids: Ids, progress: Callable[[int, int], None]) -> Pairs:
        """Their pairs that pass the rule and are not known. Progress is cells done, and in all."""
        copies, lengths, known = self._release.copy_counts, self._release.lengths, self.known(ids)
        rest = np.setdiff1d(np.flatnonzero(copies), ids, assume_unique=True)
        # Sequences of one length fill a vector's lanes best.
        shards = list(tiles.blocks_of(self._sequences, rest[lengths[rest].argsort(kind="stable")]))
        queries = Block(self._sequences.take(ids))
        plan = [*tiles.within(queries, _TILE_SIDE), *tiles.across(queries, shards, _TILE_SIDE)]
        total = cells_between(queries.sequences, None) + int(
            lengths[ids].sum() * lengths[rest].sum()
        )

        copied = ids[copies[ids] > 1]
        candidates, done = [_unknown(known, copied, copied)], 0
        with ThreadPoolExecutor(self._threads) as pool:
            for cells, some in pool.map(partial(self._screen_tile, known), plan):
                candidates.append(some)
                done += cells
                progress(done, total)
            self.cells += done
            # The wider screen fills its lanes with one query's candidates, from all tiles.
            joined = np.hstack(candidates)
            joined = joined[:, joined[0].argsort(kind="stable")]
            pieces = np.array_split(joined, joined.shape[1] // _CANDIDATES_PER_TASK + 1, axis=1)
            return concatenate(pool.map(self._apply_rule, pieces), PAIR)

    def _screen_tile(self, known: Ids, make_task: Callable[[], SearchTask]) -> tuple[int, Ids]:
        task = make_task()
        queries = task.queries.sequences
        targets = task.targets.sequences if task.targets else None
        first, second = self._screen.candidates(queries, targets, Counter())
        return task.cells, _unknown(known, queries.ids[first], (targets or queries).ids[second])

    def _apply_rule(self, candidates: Ids) -> Pairs:
        queries, targets = candidates
        passed = self._screen.passes(self._sequences, targets, queries, Counter())
        pairs = self._aligner.align(self._sequences, queries[passed], targets[passed]).pairs
        return take(pairs, pairs["kept"])


def _unknown(known: Ids, queries: Ids, targets: Ids) -> Ids:
    """A row of queries and a row of targets: the pairs whose keys are not among `known`."""
    keys = pair_keys(queries, targets)
    unknown = known.searchsorted(keys) == known.searchsorted(keys, "right")
    return np.array([queries[unknown], targets[unknown]], np.int32)
