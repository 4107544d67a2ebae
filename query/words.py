"""Finding words, and near misses, in gene names and products."""

import string
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from allkin.store.columns import Labels

_PUNCTUATION = (string.punctuation + "\t").encode()
_TO_BLANKS = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
_TYPED = string.ascii_lowercase + string.digits + "_.-"
_LONGEST_CORRECTED = 40
_PIECE_BYTES = 1 << 17  # of text compared at a time, which stay in the CPU's cache


def _plain(text: str) -> str:
    return text.casefold().encode(errors="replace").translate(_TO_BLANKS).decode()


def words_of(text: str) -> list[str]:
    """The distinct words, without case and punctuation."""
    return list(dict.fromkeys(_plain(text).split()))


def one_edit_from(word: str) -> set[str]:
    """All that one wrong, missing, extra or swapped character would turn into this word."""
    near: set[str] = set()
    for cut in range(len(word) + 1 if len(word) <= _LONGEST_CORRECTED else 0):
        head, tail = word[:cut], word[cut:]
        near.update(head + typed + rest for typed in _TYPED for rest in (tail, tail[1:]))
        near.update((head + tail[1:], head + tail[1:2] + tail[:1] + tail[2:]))
    return near - {word, ""}


class WordSearch:
    """Over a list of labels."""

    def __init__(self, labels: Labels) -> None:
        # With a blank at either end of each line, every word lies between two blanks.
        lines = " " + _plain(str(labels.text.data, "utf-8")).replace("\n", " \n ")
        self._text = np.frombuffer(lines.encode(), np.uint8)
        self._ends = np.flatnonzero(self._text == ord("\n"))
        self._frequencies = np.bincount(self._text[::17], minlength=256)

    def having(self, word: str, *, whole: bool) -> NDArray[np.bool_]:
        """By label: whether it has one of `words_of`, `whole` or inside a longer word."""
        wanted = np.frombuffer((f" {word} " if whole else word).encode(), np.uint8)
        # The places where the two rarest bytes fit are few, and the others are tested only there.
        text, offsets = self._text, self._frequencies[wanted].argsort().tolist()
        room, pieces = len(text) - len(wanted) + 1, [np.empty(0, np.int64)]
        for start in range(0, room, _PIECE_BYTES):
            stop = min(start + _PIECE_BYTES, room)
            fits = [text[start + k : stop + k] == wanted[k] for k in offsets[:2]]
            pieces.append(start + np.flatnonzero(fits[0] & fits[-1]))
        starts = np.concatenate(pieces)
        for offset in offsets[2:]:
            if len(starts):
                starts = starts[text[offset:].take(starts) == wanted[offset]]
        mask = np.zeros(len(self._ends), np.bool_)
        mask[self._ends.searchsorted(starts)] = True
        return mask

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(str(self._text.data, "utf-8").split())
