"""What families are made from: proteins, their sequences, and hits between the sequences."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.align.statistics import bit_scores, log_e_values
from allkin.core.arrays import offsets_of

# Equally long columns: `first`, `second` and `bits`; on request `log_e` and the ANCHOR columns.
Hits = Mapping[str, NDArray[Any]]
ANCHOR = ("start1", "end1", "start2", "end2", "columns")

# BLAST prints E-values under 1e-180 as 0, which Gibbons et al. count as 1e-181.
ZERO_LOG_E = -181
_HALF_A_RESIDUE = 5.0  # against itself X scores 0, and any other residue at least twice this


def pair_columns(weight: str) -> list[str]:
    """Those of a project's pairs that this weight needs."""
    return ["first", "second", "score", *(ANCHOR if weight == "anchored" else ()), "biased"]


@dataclass(frozen=True, eq=False)
class Evidence:
    """`proteins` has the fields id, genome and sequence. `lengths` covers all sequence ids.

    `scan(weight)` yields, in chunks, the columns that the weight needs, with at most one hit for
    each pair of sequences that proteins have.
    """

    proteins: NDArray[np.void]
    lengths: NDArray[np.int64]
    scan: Callable[[str], Iterator[Hits]]
    self_scores: NDArray[np.float64] | None = None
    is_complete: bool = False  # no cap on hits has left out a pair

    @classmethod
    def from_pairs(
        cls,
        proteins: NDArray[np.void],
        lengths: NDArray[np.int64],
        scan_pairs: Callable[[Sequence[str]], Iterator[NDArray[np.void]]],
        self_scores: NDArray[np.float64] | None = None,
        *,
        biased: bool,
    ) -> Evidence:
        live = np.zeros(len(lengths), np.bool_)
        live[proteins["sequence"]] = True
        residues = lengths[proteins["sequence"]].sum()

        def scan(weight: str) -> Iterator[Hits]:
            for pairs in scan_pairs(columns := pair_columns(weight)):
                first, second = pairs["first"], pairs["second"]
                usable = live[first] & live[second]
                if not biased:
                    usable &= ~pairs["biased"] | (first == second)
                chosen = slice(None) if usable.all() else usable
                hits = {name: pairs[name][chosen] for name in columns[:-1]}
                hits["bits"] = bit_scores(hits["score"])
                if weight == "log-e":
                    # `first` is the shorter sequence, and as the query it has the better E-value.
                    log_e = log_e_values(hits["bits"], lengths[hits["first"]] * residues)
                    hits["log_e"] = np.maximum(log_e, ZERO_LOG_E)
                yield hits

        return cls(proteins, lengths, scan, self_scores, is_complete=True)

    @property
    def mostly_unknown(self) -> NDArray[np.bool_]:
        """Whether each sequence is mostly X, as far as is known."""
        if self.self_scores is None:
            return np.zeros(len(self.lengths), np.bool_)
        return self.self_scores < _HALF_A_RESIDUE * self.lengths

    @cached_property
    def copies(self) -> NDArray[np.int64]:
        """The number of proteins that have each sequence."""
        return np.bincount(self.proteins["sequence"], minlength=len(self.lengths))

    @cached_property
    def carriers(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Positions in `proteins`, grouped by sequence, after the offsets of those groups."""
        return offsets_of(self.copies), np.argsort(self.proteins["sequence"], kind="stable")
