"""The pairs that were aligned lately and failed, so that a later stage need not align them again.

A pair goes by a 64-bit hash of its residues. Its fate depends on them alone, so forgetting a pair
only costs time.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.core.jit import helper, kernel
from allkin.core.simd import part

_SLOT_BITS = 21
_MIXER = np.uint64(0x9E3779B97F4A7C15)

Keys = NDArray[np.uint64]


class Rejections:
    """Threads may share it: a slot is one word, and a later pair takes it from an earlier one."""

    def __init__(self) -> None:
        self._slots = np.zeros(1 << _SLOT_BITS, np.uint64)

    def add(self, keys: Keys) -> None:
        self._slots[keys >> 64 - _SLOT_BITS] = keys

    def holds(self, keys: Keys) -> NDArray[np.bool_]:
        return self._slots[keys >> 64 - _SLOT_BITS] == keys


@helper
def _mixed(key: Any, word: Any) -> Any:
    key = (key ^ word) * _MIXER
    return key ^ key >> np.uint64(32)


@helper
def _hash(residues: Any) -> Any:
    key, whole = _mixed(_MIXER, np.uint64(len(residues))), len(residues) & -8
    for word in residues[:whole].view(np.uint64):
        key = _mixed(key, word)
    for residue in residues[whole:]:
        key = _mixed(key, np.uint64(residue))
    return key


@kernel
def keys_of(sequences: Any, listed: Any) -> Any:
    """The pairs are best sorted by their second."""
    keys, second = np.empty(len(listed), np.uint64), np.uint64(0)
    for k in range(len(listed)):
        if k == 0 or listed[k, 1] != listed[k - 1, 1]:
            second = _hash(part(*sequences, listed[k, 1]))
        keys[k] = _mixed(_hash(part(*sequences, listed[k, 0])) * _MIXER, second)
    return keys
