"""The exact search of some sequences against all."""

from collections import Counter
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from functools import partial
from itertools import combinations, product

import numpy as np
from numpy.typing import NDArray

from allkin.align.aligner import Aligner
from allkin.align.pairs import PAIR
from allkin.align.screens import NumbaScreen
from allkin.align.sequences import Sequences, cells_between
from allkin.core.arrays import concatenate, runs_up_to, take
from allkin.store.protein_pairs import Pairs, protein_pair_counts
from allkin.store.release import Release

Ids = NDArray[np.integer]
Tile = tuple[Sequences, Sequences | None]  # queries, and targets unless they are the queries too

_TILE_SIDE = 250_000  # residues; a tile takes under a second
_CANDIDATES_PER_TASK = 2000
_ROUNDING = 0.01  # refinement decides the first pass, and may round a score up by this much


def pair_keys(first: Ids, second: Ids) -> NDArray[np.int64]:
    """One number for each pair, whichever way round it is."""
    return np.minimum(first, second).astype(np.int64) << 32 | np.maximum(first, second)


class ExactSearch:
    """Exact refinement is slow, so it skips the pairs that the release has kept.

    If the project leaves out biased pairs, it also skips those whose quick alignment is biased.
    """

    def __init__(self, release: Release, threads: int) -> None:
        self.cells = 0  # of all searches so far
        self._release, self._threads = release, threads
        self._sequences = release.sequences()
        rule = release.settings.rule
        self._screen = NumbaScreen(release.scoring, rule.first_pass_score - _ROUNDING)
        self._aligner = Aligner(release.scoring, rule, exact=True)
        self._aligner.warm_up()
        self._flagging = None
        if not rule.keep_biased:
            self._flagging = Aligner(release.scoring, replace(rule, keep_biased=True), exact=False)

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
        queries = self._tiles(ids)
        others = self._tiles(rest[lengths[rest].argsort(kind="stable")])
        plan: list[Tile] = [*product(queries, [None]), *combinations(queries, 2)]
        plan += product(queries, others)
        total = sum(cells_between(*tile) for tile in plan)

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

    def _tiles(self, ids: Ids) -> list[Sequences]:
        runs = runs_up_to(self._release.lengths[ids], _TILE_SIDE)
        return [self._sequences.take(ids[run]) for run in runs]

    def _screen_tile(self, known: Ids, tile: Tile) -> tuple[int, Ids]:
        queries, targets = tile
        first, second = self._screen.candidates(queries, targets, Counter())
        others = queries if targets is None else targets
        return cells_between(*tile), _unknown(known, queries.ids[first], others.ids[second])

    def _apply_rule(self, candidates: Ids) -> Pairs:
        queries, targets = candidates
        if self._flagging:
            quick = self._flagging.align(self._sequences, queries, targets).pairs
            quick = take(quick, quick["biased"])
            biased = np.sort(pair_keys(quick["first"], quick["second"]))
            queries, targets = _unknown(biased, queries, targets)
        passed = self._screen.passes(self._sequences, targets, queries, Counter())
        pairs = self._aligner.align(self._sequences, queries[passed], targets[passed]).pairs
        return take(pairs, pairs["kept"])


def _unknown(known: Ids, queries: Ids, targets: Ids) -> Ids:
    """A row of queries and a row of targets: the pairs whose keys are not among `known`."""
    keys = pair_keys(queries, targets)
    unknown = known.searchsorted(keys) == known.searchsorted(keys, "right")
    return np.array([queries[unknown], targets[unknown]], np.int32)
