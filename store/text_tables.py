"""Tab-separated tables with a header and no quoting. A path that ends in .gz is compressed."""

from __future__ import annotations

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from zlib_ng import gzip_ng

from allkin.core.arrays import offsets_of
from allkin.protocol.calls import Call, Shared, task_function
from allkin.protocol.runner import Runner, ThreadRunner
from allkin.store.columns import Coded, CodedColumns, Labels
from allkin.store.text_rows import LABEL, format_rows

# Each block is compressed alone, so workers share the work and the bytes stay the same.
BLOCK_CELLS = 1 << 19

Chunk = Sequence[NDArray]  # one array for each column
# Each column has a name, and either the labels that its values stand for or its decimals.
Formats = Sequence[tuple[str, Labels | int]]


class RowFormat(NamedTuple):
    """How columns of numbers become lines. The labels of all columns lie end to end."""

    header: list[str]
    decimals: NDArray[np.int64]
    first_labels: NDArray[np.int64]  # the number of each column's label 0
    labels: Labels
    compress: bool

    @classmethod
    def of(cls, path: Path, columns: Formats) -> RowFormat:
        forms = [form for _, form in columns]
        parts = {id(form.offsets): form for form in forms if isinstance(form, Labels)}
        text = np.concatenate([np.empty(0, np.uint8), *(part.text for part in parts.values())])
        sizes = [np.diff(part.offsets) for part in parts.values()]
        first = dict(zip(parts, offsets_of([len(each) for each in sizes]), strict=False))
        return cls(
            [name for name, _ in columns],
            np.array([LABEL if isinstance(form, Labels) else form for form in forms]),
            np.array(
                [first[id(form.offsets)] if isinstance(form, Labels) else 0 for form in forms]
            ),
            Labels(text, offsets_of(np.concatenate([np.empty(0, np.int64), *sizes]))),
            path.suffix == ".gz",
        )

    def blocks(self, chunks: Iterable[Chunk]) -> Iterator[list[NDArray]]:
        """All but the last have the same number of rows, wherever the chunks end."""
        pieces: list[Chunk] = []
        room = size = max(BLOCK_CELLS // len(self.header), 1)
        for chunk in chunks:
            start = 0
            while start < len(chunk[0]):
                pieces.append([column[start : start + room] for column in chunk])
                start, room = start + room, room - len(pieces[-1][0])
                if not room:
                    yield _stacked(pieces)
                    pieces, room = [], size
        if pieces:
            yield _stacked(pieces)

    def packed(self, text: bytes | memoryview) -> bytes:
        # ISA-L would be quicker, but its bytes depend on the CPU's instruction set.
        return gzip_ng.compress(text, 2, mtime=0) if self.compress else bytes(text)

    def write(self, path: Path, calls: Iterable[Call], runner: Runner | None) -> None:
        """The header, and then the bytes that each call returns."""
        with ExitStack() as stack, path.open("wb") as file:
            file.write(self.packed("\t".join(self.header).encode() + b"\n"))
            file.writelines((runner or stack.enter_context(ThreadRunner(1))).map(calls))


def _stacked(chunks: Sequence[Chunk]) -> list[NDArray]:
    return [np.concatenate(column) for column in zip(*chunks, strict=True)]


@task_function
def block_text(form: RowFormat, block: list[NDArray]) -> bytes:
    values = np.array(block, np.float64)
    values += form.first_labels[:, None]
    return form.packed(format_rows(values, form.decimals, *form.labels).data)


def write_table(
    path: Path, columns: Formats, chunks: Iterable[Chunk], runner: Runner | None = None
) -> None:
    form = RowFormat.of(path, columns)
    shared = Shared(form)
    calls = (Call(block_text, shared, block, cost=len(block[0])) for block in form.blocks(chunks))
    form.write(path, calls, runner)


def write_columns(path: Path, columns: CodedColumns, runner: Runner | None = None) -> None:
    """Write whole columns of text and of integers."""
    formats: list[tuple[str, Labels | int]] = []
    arrays = []
    for name, column in columns.items():
        formats.append((name, column.labels if isinstance(column, Coded) else 0))
        arrays.append(column.codes if isinstance(column, Coded) else column)
    write_table(path, formats, [arrays], runner)


def write_rows(path: Path, header: Sequence[str], rows: Iterable[Sequence[str]]) -> None:
    """Write a small table that is text already. It is not compressed."""
    with path.open("w", encoding="utf-8", newline="\n") as file:
        file.writelines("\t".join(row) + "\n" for row in chain([header], rows))
