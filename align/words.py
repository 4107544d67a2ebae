"""Telling near-identical sequences from the rest without aligning them."""

import numpy as np
from numpy.typing import NDArray

from allkin.align.sequences import Sequences

_WORD = 8  # residues, which is one 64-bit number
_MIXER = np.uint64(0x9E3779B97F4A7C15)


def words_of(sequences: Sequences) -> NDArray[np.uint64]:
    """The word that starts at each residue. A sequence's last few run on into the next one."""
    padded = sequences.residues.tobytes() + bytes(_WORD)
    return np.ndarray(len(sequences.residues), "<u8", padded, strides=1)


def least_words(sequences: Sequences) -> NDArray[np.uint64]:
    """Each sequence's least word in a scrambled order. No sequence may be empty.

    Two sequences have the same least word as often as they share words.
    """
    return np.minimum.reduceat(words_of(sequences) * _MIXER, sequences.offsets[:-1])
