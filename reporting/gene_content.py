"""What each genome has of a release's families or orthogroups. Genomes go by their place."""

import math
from collections.abc import Sequence
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from allkin.query.groups import ProteinGroups

MARKER_SHARE = 0.9  # of the other genomes, which must each have a marker exactly once


class GroupPresence:
    def __init__(self, groups: ProteinGroups) -> None:
        self.groups = groups
        # For each genome, its groups in ascending order and its copies of each.
        self._held = [
            np.unique(groups.number_of[genome.proteins], return_counts=True)
            for genome in groups.release.genomes
        ]

    @cached_property
    def spectrum(self) -> NDArray[np.int64]:
        """How many groups are in exactly 1, 2, ... genomes."""
        return np.bincount(self.groups.genome_counts, minlength=len(self._held) + 1)[1:]

    def pan_and_core(self) -> tuple[list[float], list[float]]:
        """Groups in any, and in all, of 1, 2, ... genomes: the mean over all choices of them."""
        total = len(self.spectrum)
        holders = np.arange(1, total + 1)
        in_none, in_all = np.ones(total), np.ones(total)
        pan, core = [], []
        for drawn in range(total):
            in_none *= np.maximum(total - holders - drawn, 0) / (total - drawn)
            in_all *= np.maximum(holders - drawn, 0) / (total - drawn)
            pan.append(float(self.spectrum @ (1 - in_none)))
            core.append(float(self.spectrum @ in_all))
        return pan, core

    def own_shares(self) -> NDArray[np.float64]:
        """For each genome, the share of its proteins that are in no group with another's."""
        alone = self.groups.genome_counts == 1
        return np.array(
            [copies[alone[groups]].sum() / copies.sum() for groups, copies in self._held]
        )

    def sharing(self, genomes: Sequence[int]) -> NDArray[np.float64]:
        """Entry [i, j] is the share of i's proteins that are in a group with one of j's."""
        chosen = [self._held[genome] for genome in genomes]
        holders = np.zeros((len(self.groups.sizes), len(chosen)), np.bool_)
        for column, (groups, _) in enumerate(chosen):
            holders[groups, column] = True
        return np.array([copies @ holders[groups] / copies.sum() for groups, copies in chosen])

    def markers(self) -> tuple[NDArray[np.int64], NDArray[np.int64], NDArray[np.int64]]:
        """For each genome: the markers that the others give it, those it lacks, those doubled."""
        singles = np.zeros(len(self.groups.sizes), np.int64)
        for groups, copies in self._held:
            singles[groups[copies == 1]] += 1
        needed = max(math.ceil(MARKER_SHARE * (len(self._held) - 1)), 1)
        common, rows = np.count_nonzero(singles >= needed), []
        for groups, copies in self._held:
            marker = singles[groups] - (copies == 1) >= needed
            expected = common - np.count_nonzero((singles[groups] >= needed) & ~marker)
            rows.append((expected, expected - marker.sum(), np.count_nonzero(copies[marker] > 1)))
        expected, lacking, doubled = np.array(rows).T
        return expected, lacking, doubled
