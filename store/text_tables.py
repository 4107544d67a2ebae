"""Tab-separated tables with a header and no quoting. A path that ends in .gz is compressed."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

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


def write_table(
    path: Path,
    columns: Sequence[tuple[str, Labels | int]],
    chunks: Iterable[Chunk],
    runner: Runner | None = None,
) -> None:
    """Each column has a name, and either the labels that its values stand for or its decimals."""
    formats = [form for _, form in columns]
    decimals = np.array([LABEL if isinstance(form, Labels) else form for form in formats])
    text, offsets, first_labels = _joined(formats)
    shared = Shared(text), Shared(offsets)
    compress = path.suffix == ".gz"
    calls = (
        Call(block_text, block, decimals, first_labels, *shared, compress, cost=len(block[0]))
        for block in _blocks(chunks, max(BLOCK_CELLS // len(columns), 1))
    )
    with ExitStack() as stack, path.open("wb") as file:
        header = "\t".join(name for name, _ in columns) + "\n"
        file.write(_gzip(header.encode()) if compress else header.encode())
        file.writelines((runner or stack.enter_context(ThreadRunner(1))).map(calls))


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


@task_function
def block_text(
    block: list[NDArray],
    decimals: NDArray[np.int64],
    first_labels: NDArray[np.int64],
    text: NDArray[np.uint8],
    offsets: NDArray[np.int64],
    compress: bool,
) -> bytes:
    values = np.array(block, np.float64)
    values += first_labels[:, None]
    lines = format_rows(values, decimals, text, offsets).data
    return _gzip(lines) if compress else bytes(lines)


def _gzip(text: bytes | memoryview) -> bytes:
    # ISA-L would be quicker, but its bytes depend on the CPU's instruction set.
    return gzip_ng.compress(text, 2, mtime=0)


def _joined(formats: Sequence[Labels | int]) -> tuple[NDArray, NDArray, NDArray]:
    """The text and offsets of all labels, and the number of each column's first."""
    distinct = {id(form.offsets): form for form in formats if isinstance(form, Labels)}
    parts = distinct.values()
    text = np.concatenate([np.empty(0, np.uint8), *(part.text for part in parts)])
    sizes = [np.diff(part.offsets) for part in parts]
    first = dict(zip(distinct, offsets_of([len(each) for each in sizes]), strict=False))
    return (
        text,
        offsets_of(np.concatenate([np.empty(0, np.int64), *sizes])),
        np.array([first[id(form.offsets)] if isinstance(form, Labels) else 0 for form in formats]),
    )


def _blocks(chunks: Iterable[Chunk], size: int) -> Iterator[list[NDArray]]:
    """All but the last have `size` rows, wherever the chunks end."""
    pieces: list[Chunk] = []

    def block() -> list[NDArray]:
        return [np.concatenate(column) for column in zip(*pieces, strict=True)]

    room = size
    for chunk in chunks:
        start = 0
        while start < len(chunk[0]):
            pieces.append([column[start : start + room] for column in chunk])
            start, room = start + room, room - len(pieces[-1][0])
            if not room:
                yield block()
                pieces, room = [], size
    if pieces:
        yield block()
