"""The families of one release, as they are stored. This module loads no kernel."""

from __future__ import annotations

import re
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

# So many `proteins` of the family `before` went to the family `after`, in a split or a merge.
# For a family that was removed, `after` is 0.
CHANGE = np.dtype([("event", "S8"), ("before", "<i4"), ("after", "<i4"), ("proteins", "<i4")])


def family_name(number: int) -> str:
    return f"F{number:07d}"


def family_number(name: str) -> int | None:
    match = re.fullmatch("F([0-9]{1,9})", name)
    return int(match[1]) if match else None


@dataclass(frozen=True, eq=False)
class Families:
    """Protein `proteins[k]` is in the family `family[k]`. Families count from 1."""

    proteins: NDArray[np.int32]
    family: NDArray[np.int32]
    changes: NDArray[np.void]  # since the release before
    last_number: int  # a number is never used again
    inflation: float
    sequence_family: NDArray[np.int32]  # by sequence id; 0 if no protein has the sequence
    digests: NDArray[np.int64]  # of each component, at its lowest sequence id
    components_clustered: int
    components_reused: int

    def save(self, path: Path) -> None:
        with path.open("wb") as file:
            np.savez(file, **vars(self))

    @classmethod
    def load(cls, path: Path) -> Families:
        with np.load(path) as file:
            return cls(**{name: a if a.ndim else a.item() for name, a in file.items()})

    def counts(self) -> dict[str, int]:
        sizes = np.bincount(self.family)
        return {
            "families": int((sizes > 1).sum()),
            "proteins_in_families": int(sizes[sizes > 1].sum()),
            "singletons": int((sizes == 1).sum()),
            "largest_family": int(sizes.max(initial=0)),
            "components_clustered": self.components_clustered,
            "components_reused": self.components_reused,
        }
