"""What families are made from: proteins, their sequences, and hits between the sequences."""

from __future__ import annotations

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.align.statistics import bit_scores, log_e_values
from allkin.core.adjacency import Adjacency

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
    each pair of `nodes`.
    """

    proteins: NDArray[np.void]
    lengths: NDArray[np.int64]
    scan: Callable[[str], Iterator[Hits]]
    self_scores: NDArray[np.float64] | None = None
    is_complete: bool = False  # no cap on hits has left out a pair
    exemplars: NDArray[np.int32] | None = None  # by sequence: the one that stands for it

    @classmethod
    def from_pairs(
        cls,
        proteins: NDArray[np.void],
        lengths: NDArray[np.int64],
        scan_pairs: Callable[[Sequence[str]], Iterator[NDArray[np.void]]],
        self_scores: NDArray[np.float64] | None = None,
        exemplars: NDArray[np.int32] | None = None,
        *,
        biased: bool,
    ) -> Evidence:
        live = np.zeros(len(lengths), np.bool_)
        live[_nodes(proteins, exemplars)] = True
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

        return cls(proteins, lengths, scan, self_scores, is_complete=True, exemplars=exemplars)

    @cached_property
    def nodes(self) -> NDArray[np.int32]:
        """The sequence that stands for each protein in the graph."""
        return _nodes(self.proteins, self.exemplars)

    @property
    def mostly_unknown(self) -> NDArray[np.bool_]:
        """Whether each sequence is mostly X, as far as is known."""
        if self.self_scores is None:
            return np.zeros(len(self.lengths), np.bool_)
        return self.self_scores < _HALF_A_RESIDUE * self.lengths

    @cached_property
    def copies(self) -> NDArray[np.int64]:
        """The number of proteins that each sequence stands for."""
        return np.bincount(self.nodes, minlength=len(self.lengths))

    @cached_property
    def carriers(self) -> tuple[NDArray[np.int64], NDArray[np.int64]]:
        """Positions in `proteins`, grouped by node, after the offsets of those groups."""
        return Adjacency.of(self.nodes, np.arange(len(self.nodes)), len(self.lengths))


def _nodes(proteins: NDArray[np.void], exemplars: NDArray[np.int32] | None) -> NDArray[np.int32]:
    return proteins["sequence"] if exemplars is None else exemplars[proteins["sequence"]]
