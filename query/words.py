"""Finding words, and near misses, in gene names and products."""

import re
import string
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from allkin.store.columns import Labels

_PUNCTUATION = (string.punctuation + "\t").encode()
_TO_BLANKS = bytes.maketrans(_PUNCTUATION, b" " * len(_PUNCTUATION))
_TYPED = string.ascii_lowercase + string.digits + "_.-"
_LONGEST_CORRECTED = 40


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
        self._count = len(labels.offsets) - 1
        # With a blank at either end of each line, every word lies between two blanks.
        self._text = (" " + _plain(str(labels.text.data, "utf-8")).replace("\n", " \n ")).encode()
        self._ends = np.flatnonzero(np.frombuffer(self._text, np.uint8) == ord("\n"))

    def having(self, word: str, *, whole: bool) -> NDArray[np.bool_]:
        """By label: whether it has one of `words_of`, `whole` or inside a longer word."""
        wanted = re.escape(word.encode())
        # A pattern that starts with the word itself is found several times faster.
        pattern = wanted + rb"(?<= %b) " % wanted if whole else wanted
        places = [found.start() for found in re.finditer(pattern + rb".*", self._text)]
        mask = np.zeros(self._count, np.bool_)
        mask[self._ends.searchsorted(places)] = True
        return mask

    @cached_property
    def vocabulary(self) -> frozenset[str]:
        return frozenset(self._text.decode().split())
