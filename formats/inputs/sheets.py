"""Tables that people write by hand, or save from a spreadsheet, R or pandas."""

import csv
import io
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from allkin.formats.faults import Fault, FileFaults, InputError
from allkin.formats.text import UNDECODABLE, read_text

# What stands for "no value", also in Excel's several languages.
MISSING = {"", "-", ".", "?", "NA", "<NA>", "N/A", "n/a", "NaN", "nan", "NULL", "null", "None"}
MISSING |= {"#N/A", "#NV", "#N/D", "#N/B", "#SAKNAS!", "#Н/Д"}  # noqa: RUF001
WORKBOOK = "this is an Excel or other workbook, not text", "Save its table as 'CSV UTF-8'"

_SAVE_AS_UTF8 = "Save the table as 'CSV UTF-8'"
_OLD_WORKBOOK = bytes.fromhex("d0cf11e0a1b11ae1").decode(errors="replace")
_SEPARATOR_LINE = re.compile(r'^"?sep=.*')  # Excel's
_HEADER_ROWS = 100  # among which the header is looked for

# For each column, a pattern for its title in lower case with single blanks between the words, or
# several in order of preference.
Titles = Mapping[str, str | Sequence[str]]
Cells = list[tuple[int, list[str]]]  # the line number and cells of each row that is not blank
# For a table with no known header: its rows of data, each column's position, and its width.
Guess = Callable[[Cells], tuple[Cells, dict[str, int], int]]


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # by column, stripped; empty where the table lacks the column


def read_sheet(
    path: Path, titles: Titles, required: Sequence[str], guess: Guess | None = None
) -> list[Row]:
    return parse_sheet(read_text(path), str(path), titles, required, guess)


def parse_sheet(
    text: str, label: str, titles: Titles, required: Sequence[str], guess: Guess | None = None
) -> list[Row]:
    """The rows of a table with tabs, commas, semicolons or blanks between its cells.

    The header is the first row that names all `required` columns, and what is above it is ignored.
    A table with no header has just the required columns, in that order, unless there is a `guess`.
    """
    if text.startswith(("PK\x03\x04", _OLD_WORKBOOK)):
        raise InputError([Fault(label, *WORKBOOK)])
    if "\0" in text:
        raise InputError(
            [Fault(label, "the encoding is not UTF-8, but perhaps UTF-16", _SAVE_AS_UTF8)]
        )
    text = _SEPARATOR_LINE.sub("", text)
    lines = text.split("\n", 10 * _HEADER_ROWS)[:-1] or [text]
    counts = {mark: sum(mark in line for line in lines) for mark in "\t;,"}
    marks = sorted(filter(counts.get, counts), key=lambda mark: -counts[mark])
    for mark in (*marks, " "):
        if header := _find_header(_split(text, label, mark, _HEADER_ROWS), label, titles, required):
            number, columns, width = header
            rows = _without_row_names(_split(text, label, mark)[number + 1 :], width)
            break
    else:
        blanks = " " if '" "' in text or not guess else "\t"
        rows = _without_numbered_header(_split(text, label, marks[0] if marks else blanks))
        columns, width = {column: k for k, column in enumerate(required)}, len(required)
        if guess and rows:
            rows, columns, width = guess(rows)

    faults = FileFaults(label)
    remedy = f"Give a header that names the columns {' and '.join(required)}, and rows to match"
    if not rows:
        faults.add("the table has no rows", remedy)
    blank, parsed = dict.fromkeys(titles, ""), []
    for line, cells in rows:
        named = {column: cells[k] for column, k in columns.items() if k < len(cells)}
        if any(cells[width:]):
            faults.add(f"more than the {width} cells expected", remedy, line)
        elif UNDECODABLE in "".join(named.values()):
            faults.add("the encoding is not UTF-8, but perhaps Windows' ANSI", _SAVE_AS_UTF8, line)
        parsed.append(Row(line, blank | named))
    faults.check()
    return parsed


def match_titles(cells: list[str], titles: Titles) -> dict[str, list[int]]:
    """The positions of the cells that could be each column's title. Its own name beats others."""
    words = [" ".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]
    positions: dict[str, list[int]] = {}
    for column, patterns in titles.items():
        for pattern in (column, *([patterns] if isinstance(patterns, str) else patterns)):
            if found := [k for k, title in enumerate(words) if re.fullmatch(pattern, title)]:
                positions[column] = found
                break
    return positions


def parse_number(cell: str) -> float:
    """With a decimal point or comma. Raises ValueError, also where a comma may part thousands."""
    if re.fullmatch(r"[1-9]\d{0,2},\d{3}", cell):
        raise ValueError(cell)
    return float(cell.replace(",", "."))


def _split(text: str, label: str, mark: str, most: int | None = None) -> Cells:
    reader = csv.reader(io.StringIO(text), delimiter=mark, skipinitialspace=True)
    try:
        rows = [
            (reader.line_num, [cell.strip() for cell in cells]) for cells in islice(reader, most)
        ]
    except csv.Error as error:
        fault = Fault(label, str(error), "Look for an unclosed quote", reader.line_num)
        raise InputError([fault]) from error
    return [(line, cells) for line, cells in rows if any(cells)]


def _find_header(
    rows: Cells, label: str, titles: Titles, required: Sequence[str]
) -> tuple[int, dict[str, int], int] | None:
    """Its place among the rows, the position of each column that it names, and its width."""
    for number, (line, cells) in enumerate(rows):
        named = match_titles(cells, titles)
        if not all(column in named for column in required):
            continue
        for column, positions in named.items():
            if len(positions) > 1:
                rivals = " and ".join(repr(cells[position]) for position in positions)
                problem = f"{rivals} could each be the {column} column"
                raise InputError([Fault(label, problem, "Keep or name only one", line)])
        return number, {column: positions[0] for column, positions in named.items()}, len(cells)
    return None


def _without_row_names(rows: Cells, width: int) -> Cells:
    """R's write.table starts each row with its name, for which the header has no title."""
    wider = all(len(cells) == width + 1 for _, cells in rows) and any(c[-1] for _, c in rows)
    names = {cells[0] for _, cells in rows} if wider else set()
    if len(names) == len(rows) and not any(" " in name for name in names):
        return [(line, cells[1:]) for line, cells in rows]
    return rows


def _without_numbered_header(rows: Cells) -> Cells:
    """R and pandas number the columns that have no names, and the rows too."""
    titles = [cell for cell in rows[0][1] if cell] if rows else []
    counted = range(len(titles))
    if titles not in ([str(k) for k in counted], *([f"{v}{k + 1}" for k in counted] for v in "VX")):
        return rows
    return _without_row_names(rows[1:], len(titles))
