"""Filters, sorts and cuts into pages any list that the service gives."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.core.errors import AllkinError
from allkin.store.columns import Coded, CodedColumns, Labels, decoded, records

Answer = dict[str, Any]
Rows = NDArray[np.int64]

_FIRST_BYTES = np.array([(1 << 64) - (1 << 64 - 8 * count) for count in range(9)], np.uint64)


class BadParameter(AllkinError):
    """A request's parameter has a value that this list does not take."""


@dataclass(frozen=True)
class Window:
    """The part of a list that a request asks for."""

    release: int
    offset: int
    limit: int
    words: list[str]  # each must be in some text of a row
    sort: str  # a column, or none for the list's own order
    descending: bool

    def page(self, total: int, items: list[Any]) -> Answer:
        return {"release": self.release, "total": total, "offset": self.offset, "items": items}

    def check_sort(self, columns: Sequence[str]) -> None:
        if self.sort and self.sort not in columns:
            raise BadParameter(f"sort: this list can be sorted by {', '.join(columns)}.")

    def of(self, rows: NDArray, describe: Callable[[NDArray], CodedColumns]) -> Answer:
        """`describe` gives the columns of any of the rows. It gets only those that are needed."""
        total, shown = self._select(len(rows), lambda: describe(rows))
        return self.page(total, records(decoded(describe(rows.take(shown)))))

    def of_columns(self, columns: CodedColumns, count: int) -> Answer:
        def describe(rows: NDArray) -> CodedColumns:
            return {
                name: Coded(each.labels, each.codes[rows])
                if isinstance(each, Coded)
                else each[rows]
                for name, each in columns.items()
            }

        return self.of(np.arange(count), describe)

    def of_records(self, items: list[Answer]) -> Answer:
        def columns() -> CodedColumns:
            keys = [key for key, value in items[0].items() if not isinstance(value, list | dict)]
            return {key: _column([item[key] for item in items]) for key in keys}

        total, shown = self._select(len(items), columns)
        return self.page(total, [items[row] for row in shown.tolist()])

    def _select(self, count: int, describe: Callable[[], CodedColumns]) -> tuple[int, Rows]:
        """How many of the rows have the words, and the positions of those on the page."""
        end = self.offset + self.limit
        if not count or not (self.words or self.sort):
            return count, np.arange(min(self.offset, count), min(end, count))
        columns, rows = describe(), np.arange(count)
        self.check_sort([*columns])
        texts = [column for column in columns.values() if isinstance(column, Coded)]
        for word in self.words:
            found = np.zeros(len(rows), np.bool_)
            for labels, codes in texts:
                found |= _having(Coded(labels, codes[rows]), word)
            rows = rows[found]
        total, column = len(rows), columns.get(self.sort)
        if isinstance(column, Coded):
            texts_left = Coded(column.labels, column.codes[rows])
            rows = rows[_first_by_alphabet(texts_left, end, self.descending)]
        elif column is not None:
            keys = column[rows].astype(np.float64)
            rows = rows[(-keys if self.descending else keys).argsort(kind="stable")]
        return total, rows[self.offset : end]


def _column(values: list[Any]) -> Coded | NDArray[np.float64]:
    if any(isinstance(value, str) for value in values):
        labels = Labels.of((value or "").replace("\n", " ") for value in values)
        return Coded(labels, np.arange(len(values)))
    return np.array(values, np.float64)


def _lower_case(column: Coded) -> tuple[bytes, NDArray[np.int64], NDArray[np.integer]]:
    """The labels' text and offsets, and each row's code. Few rows get labels of their own."""
    labels, codes = column
    if 16 * len(codes) < len(labels.offsets):
        labels, codes = Labels.of(labels.take(codes)), np.arange(len(codes))
    return labels.text.tobytes().lower(), labels.offsets, codes


def _having(column: Coded, word: str) -> NDArray[np.bool_]:
    text, offsets, codes = _lower_case(column)
    pattern = re.escape(word.encode(errors="replace").lower()) + b".*"
    places = [found.start() for found in re.finditer(pattern, text)]
    having = np.zeros(len(offsets), np.bool_)
    having[offsets.searchsorted(places, "right") - 1] = True
    return having[codes]


def _first_by_alphabet(column: Coded, count: int, descending: bool) -> Rows:
    """The first `count` rows in order, whatever the case. Empty texts come last either way.

    Sorting a million ids would take seconds, so a radix selection finds those rows first.
    """
    text, offsets, codes = _lower_case(column)
    starts, lengths = offsets[codes], offsets[codes + 1] - offsets[codes] - 1
    eight_bytes: NDArray[np.uint64] = np.ndarray(len(text) + 1, ">u8", text + bytes(8), strides=1)

    def keys(rows: Rows, depth: int) -> NDArray[np.uint64]:
        left = lengths[rows] - depth
        digits = eight_bytes[starts[rows] + depth * (left > 0)] & _FIRST_BYTES[left.clip(0, 8)]
        return np.where(lengths[rows] > 0, ~digits if descending else digits, _FIRST_BYTES[8])

    chosen, tied, depth = [], np.arange(len(codes)), 0
    while count < len(tied) and depth < lengths[tied].max():
        digits = keys(tied, depth)
        border = np.partition(digits, count - 1)[count - 1]
        chosen.append(tied[digits < border])
        count, tied, depth = count - len(chosen[-1]), tied[digits == border], depth + 8
    rows = np.sort(np.concatenate([*chosen, tied[:count]]))
    depths = range(0, lengths[rows].max(initial=1), 8)
    return rows[np.lexsort([keys(rows, depth) for depth in reversed(depths)])]
