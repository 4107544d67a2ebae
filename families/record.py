"""Families, and what one release hands to the next. This module loads no kernel."""

from __future__ import annotations

import re
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from allkin.core.files import replacing
from allkin.store.release import Release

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

    def save_digests(self, release: Release) -> None:
        with replacing(release.layout.family_cache(release.number)) as draft:
            draft.write_bytes(self.digests.astype("<i8").data)


@dataclass(frozen=True, eq=False)
class Previous:
    """What the next families build on."""

    sequence_family: NDArray[np.int32]  # by sequence id; 0 if no protein has the sequence
    sizes: NDArray[np.int64]  # by family number
    last_number: int  # a number is never used again
    inflation: float
    digests: NDArray[np.int64]  # none if they were lost, and then nothing is reused

    @classmethod
    def of_release(cls, release: Release) -> Previous | None:
        if not release.number:
            return None
        proteins = release.proteins()
        family = release.family[proteins["id"]]
        sequence_family = np.zeros(len(release.lengths), np.int32)
        sequence_family[proteins["sequence"]] = family
        numbers = (int(rows["family"].max()) for rows in release.tables.scan("families"))
        try:
            digests = np.fromfile(release.layout.family_cache(release.number), "<i8")
        except FileNotFoundError:
            digests = np.zeros(0, np.int64)
        inflation = release.manifest.family_settings["inflation"]
        return cls(
            sequence_family, np.bincount(family), max(numbers, default=0), inflation, digests
        )
