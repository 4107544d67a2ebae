"""The unrooted trees of all families: built where they changed, and cut into batches."""

from __future__ import annotations

from collections.abc import Iterator
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from allkin.core.adjacency import Adjacency
from allkin.core.arrays import concatenate, expand, offsets_of, runs_up_to
from allkin.orthology.rooting import UnrootedTrees
from allkin.orthology.unrooted import BRANCH, unrooted_trees
from allkin.protocol.calls import Call
from allkin.protocol.runner import Runner
from allkin.store.release import Release
from allkin.store.spool import Spool

BATCH_CELLS = 1 << 21  # of distance matrices
BATCH_PROTEINS = 1 << 15
# The species tree is inferred from the families that are nearest to one protein in each genome.
SAMPLE_PROTEINS, LEAST_SAMPLE_TREES = 400_000, 200


class Forest:
    """`labels` has each sequence's group, or 0. Each group is a tree, in order of label.

    Its leaves are the sequences for which `proteins` lists any.
    """

    def __init__(self, release: Release, labels: NDArray[np.integer], proteins: Adjacency) -> None:
        self.release, self._proteins = release, proteins
        live = np.flatnonzero((labels > 0) & (proteins.degrees > 0))
        self.sequences = live[labels[live].argsort(kind="stable")].astype(np.int32)
        self.sizes = np.unique(labels[live], return_counts=True)[1]
        self.starts = offsets_of(self.sizes)
        self.tree_of = np.full(len(labels), -1, np.int32)
        self.tree_of[self.sequences] = np.repeat(np.arange(len(self.sizes)), self.sizes)
        self._rows = offsets_of(2 * self.sizes - 1)
        self.branches = np.zeros(self._rows[-1], BRANCH)
        self.branches["parent"], self.unbuilt = -1, self.sizes > 1
        self.branches["sequence"][self._rows[:-1]] = self.sequences[self.starts[:-1]]

    def reuse(self, earlier: NDArray[np.void], changed: NDArray[np.integer]) -> None:
        """Take the earlier trees that have the same sequences, none of them among the `changed`."""
        if not len(earlier):
            return
        rows = np.concatenate(([0], np.flatnonzero(earlier["parent"] < 0) + 1))
        leaves = np.flatnonzero(earlier["sequence"] >= 0)
        tree_of = np.full(len(self.tree_of), -1)
        tree_of[earlier["sequence"][leaves]] = rows.searchsorted(leaves, "right") - 1
        tree_of[changed] = -1
        old = tree_of[self.sequences]
        lowest, highest = (f.reduceat(old, self.starts[:-1]) for f in (np.minimum, np.maximum))
        counts = np.diff(self._rows)
        same = (lowest == highest) & (lowest >= 0) & (np.diff(rows)[lowest] == counts)
        kept = earlier.take(expand(rows[lowest[same]], counts[same])[1])
        self.branches[np.repeat(same, counts)] = kept
        self.unbuilt &= ~same

    def build(self, scores: Spool, runner: Runner) -> None:
        """`scores` has the unbuilt trees' SCORE rows between sequence ids, keyed by `first`."""
        trees = np.flatnonzero(self.unbuilt)
        sizes = self.sizes[trees]
        sequences = self.sequences[np.repeat(self.unbuilt, self.sizes)]
        starts, batches = offsets_of(sizes), list(runs_up_to(sizes**2, BATCH_CELLS))
        place_of, batch_of = np.full((2, len(self.tree_of)), -1, np.int32)
        for number, batch in enumerate(batches):
            own = sequences[starts[batch.start] : starts[batch.stop]]
            place_of[own], batch_of[own] = np.arange(len(own)), number

        def calls() -> Iterator[Call]:
            for run, rows in scores.parts(batch_of):
                numbers = batch_of.take(rows["first"])
                order = numbers.astype(np.min_scalar_type(run.stop)).argsort(kind="stable")
                by_batch = Adjacency(offsets_of(np.bincount(numbers, minlength=run.stop)), order)
                for number, batch in enumerate(batches[run], run.start):
                    own = sequences[starts[batch.start] : starts[batch.stop]]
                    pairs = rows.take(by_batch.targets_of(number))
                    pairs["first"], pairs["second"] = (
                        place_of[pairs["first"]],
                        place_of[pairs["second"]],
                    )
                    arguments = sizes[batch], own, self.release.self_scores[own], pairs
                    yield Call(unrooted_trees, *arguments, cost=len(pairs))

        built = concatenate(runner.map(calls()), BRANCH)
        self.branches[np.repeat(self.unbuilt, np.diff(self._rows))] = built

    def proteins_outside(self) -> NDArray[np.int64]:
        """Copies of a sequence that does not match itself, such as a run of X, are in no tree."""
        return self._proteins.join(np.flatnonzero(self.tree_of < 0))[1]

    @cached_property
    def protein_counts(self) -> NDArray[np.int64]:
        return np.add.reduceat(self._proteins.degrees[self.sequences], self.starts[:-1])

    def select(self, trees: NDArray[np.integer], leaf_of: NDArray[np.int64]) -> UnrootedTrees:
        """`leaf_of` has a number for each genome id."""
        branches = self.branches.take(expand(self._rows[trees], 2 * self.sizes[trees] - 1)[1])
        leaves = np.flatnonzero(branches["sequence"] >= 0)
        places, proteins = self._proteins.join(branches["sequence"][leaves])
        copies = np.bincount(leaves[places], minlength=len(branches))
        genomes = leaf_of[self.release.protein_table["genome"][proteins]]
        self_scores = self.release.self_scores[branches["sequence"][leaves]][places]
        return UnrootedTrees(branches, copies, proteins.astype(np.int32), genomes, self_scores)

    def batches(self, leaf_of: NDArray[np.int64]) -> Iterator[UnrootedTrees]:
        for run in runs_up_to(self.protein_counts, BATCH_PROTEINS):
            yield self.select(np.arange(run.start, run.stop), leaf_of)

    def sample(self, leaf_of: NDArray[np.int64]) -> UnrootedTrees:
        counts, genomes = self.protein_counts, len(self.release.genomes)
        order = np.maximum(counts / genomes, (genomes / counts) ** 2).argsort(kind="stable")
        order = order[counts[order] > 1]
        enough = max(counts[order].cumsum().searchsorted(SAMPLE_PROTEINS), LEAST_SAMPLE_TREES)
        return self.select(np.sort(order[:enough]), leaf_of)
