"""Families, and what one release hands to the next. This module loads no kernel."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from allkin.core.arrays import concatenate
from allkin.store.derived import Derived
from allkin.store.manifest import FAMILIES
from allkin.store.release import Release
from allkin.store.tables import FAMILY_CHANGE

# So many `proteins` of the family `before` went to the family `after`, in a split or a merge.
# For a family that was removed, `after` is 0.
CHANGE = np.dtype([("event", "S8"), ("before", "<i4"), ("after", "<i4"), ("proteins", "<i4")])


def family_name(number: int) -> str:
    return f"F{number:07d}"


def family_number(name: str) -> int | None:
    match = re.fullmatch("F([0-9]{1,9})", name)
    return int(match[1]) if match else None


def count_families(family: NDArray[np.int32]) -> dict[str, int]:
    sizes = np.bincount(family)
    return {
        "families": int((sizes > 1).sum()),
        "proteins_in_families": int(sizes[sizes > 1].sum()),
        "singletons": int((sizes == 1).sum()),
        "largest_family": int(sizes.max(initial=0)),
    }


@dataclass(frozen=True, eq=False)
class Families:
    family: NDArray[np.int32]  # of each protein; they count from 1
    changes: NDArray[np.void]  # since the release before
    digests: NDArray[np.int64]  # of each component, at its lowest sequence id
    components_clustered: int
    components_reused: int

    def counts(self) -> dict[str, int]:
        return count_families(self.family) | {
            "components_clustered": self.components_clustered,
            "components_reused": self.components_reused,
        }

    def derived(self, release: Release) -> Derived:
        """As they are stored."""
        family = np.zeros(len(release.protein_table), np.int32)
        family[release.proteins()["id"]] = self.family
        changes, last_number = [self.changes_in(release.number)], int(family.max(initial=0))
        if earlier := release.earlier(FAMILIES):
            changes.insert(0, earlier.family_changes)
            last_number = max(last_number, int(earlier.derived(FAMILIES).read("last_number")[0]))
        arrays = {
            "family": family,
            "changes": concatenate(changes, FAMILY_CHANGE),
            "last_number": np.array([last_number]),
            "digests": self.digests,
        }
        return Derived(arrays, self.counts())

    def changes_in(self, release: int) -> NDArray[np.void]:
        """As FAMILY_CHANGE rows."""
        changes = np.empty(len(self.changes), FAMILY_CHANGE)
        changes["release"] = release
        changes[list(CHANGE.names or ())] = self.changes
        return changes


@dataclass(frozen=True, eq=False)
class Previous:
    """What the next families build on."""

    sequence_family: NDArray[np.int32]  # by sequence id, that of its oldest copy; 0 if it has none
    sizes: NDArray[np.int64]  # by family number
    last_number: int  # a number is never used again
    inflation: float
    digests: NDArray[np.int64]  # none after a migration, and then nothing is reused
    protein_family: NDArray[np.int32] | None = None  # by protein id

    @classmethod
    def of(cls, release: Release) -> Previous | None:
        """What the families of this release build on."""
        earlier = release.earlier(FAMILIES)
        return cls.of_release(earlier) if earlier else None

    @classmethod
    def of_release(cls, release: Release) -> Previous | None:
        """Its own families, or else the newest before them."""
        if not release.has(FAMILIES):
            return cls.of(release)
        stored = release.derived(FAMILIES)
        proteins = release.proteins()[::-1]  # where an index repeats, NumPy assigns the last value
        family = release.family[proteins["id"]]
        sequence_family = np.zeros(release.sequence_count, np.int32)
        sequence_family[proteins["sequence"].astype(np.int64)] = family
        return cls(
            sequence_family,
            np.bincount(family),
            int(stored.read("last_number")[0]),
            stored.settings["inflation"],
            stored.read("digests"),
            release.family,
        )
