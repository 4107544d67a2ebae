"""Sequences that are not searched, because a near-copy of theirs is.

A follower joins the clusters of its leader, where it is tested like any other member. Among strains
that spares most of the search.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.align.sequences import Sequences
from allkin.core.jit import helper, kernel
from allkin.core.simd import part
from allkin.protocol.calls import task_function

RESIDUES_PER_MISMATCH = 25  # at least, between a follower and its leader, which has its length
# A leader is found by one of so many stretches that the two share in the same place.
_PROBES, _PROBE_RESIDUES = 4, 12
_NONE = -1


@task_function
def find_leaders(sequences: Sequences, alive: NDArray[np.bool_]) -> NDArray[np.int32]:
    """For each sequence an earlier live one that leads it, or else itself."""
    slots = np.full(1 << (2 * _PROBES * len(sequences)).bit_length(), _NONE, np.int32)
    return _find_leaders(sequences.residues, sequences.offsets, alive, slots)


@helper
def _slot(residues: Any, probe: int, slots: int) -> Any:
    start = (len(residues) - _PROBE_RESIDUES) * (2 * probe + 1) // (2 * _PROBES)
    key = np.uint64(len(residues))
    for residue in residues[start : start + _PROBE_RESIDUES]:
        key = (key + np.uint64(residue)) * np.uint64(0x9E3779B97F4A7C15)
    return np.int64(key >> np.uint64(32)) & slots - 1


@helper
def _near_copies(a: Any, b: Any) -> bool:
    if len(a) != len(b):
        return False
    mismatches = 0
    for at in range(len(a)):
        mismatches += a[at] != b[at]
    return mismatches * RESIDUES_PER_MISMATCH <= len(a)


@kernel
def _find_leaders(residues: Any, offsets: Any, alive: Any, slots: Any) -> Any:
    """A slot holds the latest leader that has a stretch with its hash."""
    leaders = np.arange(len(alive), dtype=np.int32)
    for sequence in range(len(alive)):
        own = part(residues, offsets, sequence)
        if not alive[sequence] or len(own) < _PROBES * _PROBE_RESIDUES:
            continue
        for probe in range(_PROBES):
            leader = np.int64(slots[_slot(own, probe, len(slots))])
            if leader != _NONE and _near_copies(own, part(residues, offsets, leader)):
                leaders[sequence] = leader
                break
        else:
            for probe in range(_PROBES):
                slots[_slot(own, probe, len(slots))] = sequence
    return leaders
