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
        if self.words or self.sort:
            rows = rows.take(self._choose(describe(rows), len(rows)))
        return self.page(len(rows), records(decoded(describe(self._cut(rows)))))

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
        if items and (self.words or self.sort):
            values = {key: [item[key] for item in items] for key in items[0]}
            columns = {
                key: _column(each)
                for key, each in values.items()
                if not isinstance(each[0], list | dict)
            }
            items = [items[row] for row in self._choose(columns, len(items)).tolist()]
        return self.page(len(items), self._cut(items))

    def _cut(self, rows: Any) -> Any:
        return rows[self.offset : self.offset + self.limit]

    def _choose(self, columns: CodedColumns, count: int) -> NDArray[np.int64]:
        """The positions of the rows that have the words, in the wanted order."""
        self.check_sort([*columns])
        rows = np.arange(count)
        texts = [column for column in columns.values() if isinstance(column, Coded)]
        for word in self.words:
            found = np.zeros(len(rows), np.bool_)
            for labels, codes in texts:
                found |= _having(Coded(labels, codes[rows]), word)
            rows = rows[found]
        if not self.sort:
            return rows
        column = columns[self.sort]
        if isinstance(column, Coded):
            keys = _ranks(Coded(column.labels, column.codes[rows]))
        else:
            keys = column[rows].astype(np.float64)
        # NaN, which is a cell with nothing in it, comes last either way.
        return rows[(-keys if self.descending else keys).argsort(kind="stable")]


def _column(values: list[Any]) -> Coded | NDArray[np.float64]:
    if any(isinstance(value, str) for value in values):
        labels = Labels.of((value or "").replace("\n", " ") for value in values)
        return Coded(labels, np.arange(len(values)))
    return np.array(values, np.float64)


def _having(column: Coded, word: str) -> NDArray[np.bool_]:
    labels, codes = column
    if 16 * len(codes) < len(labels.offsets):  # most labels are not in this list
        labels, codes = Labels.of(labels.take(codes)), np.arange(len(codes))
    pattern = re.escape(word.encode(errors="replace").lower()) + b".*"
    places = [found.start() for found in re.finditer(pattern, labels.text.tobytes().lower())]
    having = np.zeros(len(labels.offsets), np.bool_)
    having[labels.offsets.searchsorted(places, "right") - 1] = True
    return having[codes]


def _ranks(column: Coded) -> NDArray[np.float64]:
    """Each row's place in the alphabet, whatever the case."""
    used, places = np.unique(column.codes, return_inverse=True)
    texts = [text.casefold() for text in column.labels.take(used).tolist()]
    rank = {text: float(place) for place, text in enumerate(sorted(set(texts)))} | {"": np.nan}
    return np.array([rank[text] for text in texts], np.float64)[places]
