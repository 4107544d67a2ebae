"""Parsing the tabular output of BLAST (formats 6 and 7), DIAMOND and MMseqs2."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from xopen import xopen

from allkin.core.errors import AllkinError

# Each column's titles in BLAST's and DIAMOND's comments, and in DIAMOND's and MMseqs2's header
# rows. A table without titles has them in this order; the last two are optional.
TITLES = {
    "query": ("query id", "query acc.ver", "query acc.", "qseqid", "query"),
    "subject": ("subject id", "subject acc.ver", "subject acc.", "sseqid", "target"),
    "identity": ("% identity", "percentage of identical matches", "pident", "fident"),
    "alignment length": ("alignment length", "length", "alnlen"),
    "mismatches": ("mismatches", "number of mismatches", "mismatch"),
    "gap openings": ("gap opens", "number of gap openings", "gapopen"),
    "query start": ("q. start", "start of alignment in query", "qstart"),
    "query end": ("q. end", "end of alignment in query", "qend"),
    "subject start": ("s. start", "start of alignment in subject", "sstart", "tstart"),
    "subject end": ("s. end", "end of alignment in subject", "send", "tend"),
    "E-value": ("evalue", "expected value"),
    "bit score": ("bit score", "bitscore", "bits"),
    "query length": ("query length", "qlen"),
    "subject length": ("subject length", "slen", "tlen"),
}
IDS = ("query", "subject")
REQUIRED = (*IDS, "E-value", "bit score")
LENGTHS = ("query length", "subject length")
STANDARD_WIDTH = 12

_COUNTS = list(TITLES)[3:10]
_HIGHEST_E_VALUE = 10  # BLAST's default, which is above that of the others
_FIELDS = "# Fields:"
_BLOCK_BYTES = 1 << 22
_REMEDY = "Give the tabular output of BLAST (-outfmt 6 or 7), DIAMOND or MMseqs2"


class HitTableError(AllkinError):
    def __init__(self, path: Path, line: int | None, problem: str, remedy: str = _REMEDY) -> None:
        super().__init__(f"{path}{f', line {line}' if line else ''}: {problem}. {remedy}.")


@dataclass(frozen=True, eq=False)
class HitChunk:
    """Consecutive hits of a table: `rows` has a field for each column that was asked for."""

    path: Path
    lines: list[int]
    rows: NDArray[np.void]

    def refuse(self, faulty: NDArray[np.bool_], problem: str, remedy: str = _REMEDY) -> None:
        """Raise for the first faulty row, whose columns `problem` may name in braces."""
        if faulty.any():
            row = int(faulty.argmax())
            cells = dict(zip(self.rows.dtype.names or (), self.rows[row].tolist(), strict=True))
            raise HitTableError(self.path, self.lines[row], problem.format_map(cells), remedy)


def read_blocks(path: Path, *, lengths: bool) -> Iterator[HitChunk]:
    """The hits of a table, checked. The LENGTHS columns are read only on request."""
    titles, width, trusted = list(TITLES), 0, False
    lines: list[int] = []
    texts: list[str] = []
    for start, block in _read_lines(path):
        for line, text in enumerate(block, start):
            if text[0] == "#" or not width:
                heading = _heading(text)
                trusted |= bool(heading)
                if heading and heading != titles:
                    yield from _parse(path, lines, texts, titles[:width], lengths)
                    titles, width, lines, texts = heading, len(heading), [], []
                    if absent := [title for title in REQUIRED if title not in titles]:
                        raise HitTableError(path, line, f"no column for the {absent[0]}")
                if heading or text[0] == "#":
                    continue
            found = text.count("\t") + 1
            if found != width:
                if text.isspace():
                    continue
                if width or found < STANDARD_WIDTH:
                    expected = width or f"at least {STANDARD_WIDTH}"
                    problem = f"expected {expected} tab-separated columns, found {found}"
                    raise HitTableError(path, line, problem)
                width = found
                # A lone 13th column is something other than the two lengths.
                titles = titles if found >= len(titles) else titles[:STANDARD_WIDTH]
            lines.append(line)
            texts.append(text)
        for chunk in _parse(path, lines, texts, titles[:width], lengths):
            if not trusted:
                _check_standard_columns(chunk)
                trusted = True
            yield chunk
        lines, texts = [], []


def _check_standard_columns(chunk: HitChunk) -> None:
    """Refuse a table without titles if most values of a column cannot be what it should hold."""
    rows = chunk.rows
    e_values = rows["E-value"]
    unfit = {
        "identity": rows["identity"] > 100,
        **{title: rows[title] % 1 > 0 for title in _COUNTS},
        "E-value": (e_values > _HIGHEST_E_VALUE) | ((e_values >= 1) & (e_values % 1 == 0)),
        "bit score": rows["bit score"] < 1,
    }
    for title, faulty in unfit.items():
        if faulty.mean() > 0.5:
            chunk.refuse(
                faulty,
                f"the columns are not the standard twelve: column {list(TITLES).index(title) + 1} "
                f"should be the {title}, but has {{{title}:g}}",
                "Search with the standard columns, or name yours in a header row",
            )


def _read_lines(path: Path) -> Iterator[tuple[int, list[str]]]:
    """Blocks of lines, each after the number of its first."""
    start = 1
    try:
        with xopen(path, "rt", encoding="utf-8-sig", errors="replace", threads=0) as file:
            while block := file.readlines(_BLOCK_BYTES):
                yield start, block
                start += len(block)
    except (FileNotFoundError, IsADirectoryError, PermissionError, MemoryError):
        raise
    except Exception as error:  # Each decompressor has error classes of its own.
        problem = f"from here on the file is truncated or damaged ({error})"
        raise HitTableError(path, start, problem, "Copy or compute it again") from error


def _heading(text: str) -> list[str] | None:
    """The columns that a line names, if it is a heading. Unknown ones are empty."""
    is_comment = text.startswith(_FIELDS)
    words = text.removeprefix(_FIELDS).split("," if is_comment else "\t")
    known = {title: column for column, titles in TITLES.items() for title in titles}
    columns = [known.get(word.strip().lower(), "") for word in words]
    return columns if is_comment or set(columns) >= {*IDS, "E-value"} else None


def _parse(
    path: Path, lines: list[int], texts: list[str], titles: list[str], lengths: bool
) -> Iterator[HitChunk]:
    if not texts:
        return
    wanted = [title for title in TITLES if title in titles and (lengths or title not in LENGTHS)]
    positions = [titles.index(title) for title in wanted]
    kinds = np.dtype([(title, object if title in IDS else float) for title in wanted])

    def load(rows: list[str], dtype: Any, columns: list[int]) -> NDArray[Any]:
        return np.loadtxt(rows, dtype, comments=None, delimiter="\t", usecols=columns, ndmin=1)

    try:
        block = HitChunk(path, lines, load(texts, kinds, positions))
    except ValueError:
        # NumPy does not say where, except in the text of its message.
        for line, text in zip(lines, texts, strict=True):
            for title, position in zip(wanted, positions, strict=True):
                try:
                    load([text], kinds[title], [position])
                except ValueError:
                    cell = text.rstrip("\n").split("\t")[position]
                    problem = f"the {title} is {cell[:40]!r}, which is not a number"
                    raise HitTableError(path, line, problem) from None
        raise
    for title in wanted:
        column = block.rows[title]
        if title in IDS:
            block.refuse(column == "", f"the {title} has no id")
        else:
            sound = (column >= 0) & (column < 2**31)
            block.refuse(~sound, f"the {title} is {{{title}:g}}, which is out of range")
    yield block
