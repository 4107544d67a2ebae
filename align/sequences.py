"""Protein sequences packed into flat arrays."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from allkin.core.arrays import offsets_of

ALPHABET = b"ARNDCQEGHILKMFPSTWYVX"
UNKNOWN = ALPHABET.index(b"X")

_CODES = bytes(ALPHABET.index(byte) if byte in ALPHABET else UNKNOWN for byte in range(256))


def spell(residues: NDArray[np.uint8]) -> bytes:
    return residues.tobytes().translate(ALPHABET.ljust(256))


@dataclass(frozen=True, eq=False)
class Sequences:
    """Sequence `k` is named `ids[k]` and is `residues[offsets[k]:offsets[k + 1]]`.

    A residue is an index into ALPHABET.
    """

    ids: NDArray[np.int32]
    offsets: NDArray[np.int64]
    residues: NDArray[np.uint8]

    @classmethod
    def encode(cls, letters: Sequence[bytes], ids: ArrayLike | None = None) -> Sequences:
        """Pack upper-case sequences, numbered from 0 by default. Odd letters become X."""
        return cls(
            np.asarray(np.arange(len(letters)) if ids is None else ids, np.int32),
            offsets_of([len(sequence) for sequence in letters]),
            np.frombuffer(bytearray().join(letters).translate(_CODES), np.uint8),
        )

    def __len__(self) -> int:
        return len(self.ids)

    def __getitem__(self, position: int) -> NDArray[np.uint8]:
        return self.residues[self.offsets[position] : self.offsets[position + 1]]

    @cached_property
    def lengths(self) -> NDArray[np.int64]:
        return np.diff(self.offsets)

    def slice(self, start: int, stop: int) -> Sequences:
        """The sequences at positions `start` to `stop - 1`, sharing this object's residues."""
        offsets = self.offsets[start : stop + 1]
        return Sequences(
            self.ids[start:stop], offsets - offsets[0], self.residues[offsets[0] : offsets[-1]]
        )

    def take(self, positions: ArrayLike) -> Sequences:
        """A copy of the sequences at these positions."""
        positions = np.asarray(positions, np.int64)
        starts, stops = self.offsets[positions], self.offsets[positions + 1]
        view = self.residues.data
        pieces = map(view.__getitem__, map(slice, starts.tolist(), stops.tolist()))
        residues = np.frombuffer(bytearray().join(pieces), np.uint8)
        return Sequences(self.ids[positions], offsets_of(stops - starts), residues)

    def followed_by(self, others: Sequences) -> Sequences:
        return Sequences(
            np.concatenate((self.ids, others.ids)),
            np.concatenate((self.offsets, others.offsets[1:] + self.offsets[-1])),
            np.concatenate((self.residues, others.residues)),
        )


def cells_between(queries: Sequences, targets: Sequences | None) -> int:
    """The matrix cells of all pairs of a query and a target, or of two queries."""
    if targets is None:
        return (len(queries.residues) ** 2 - int(queries.lengths @ queries.lengths)) // 2
    return len(queries.residues) * len(targets.residues)
