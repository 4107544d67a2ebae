"""Small tables that people write by hand or save from a spreadsheet."""

import csv
import io
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path

from allkin.formats.faults import Fault, InputError
from allkin.formats.text import UNDECODABLE, read_text


@dataclass(frozen=True)
class Row:
    line: int
    cells: dict[str, str]  # by column, stripped; empty where the table lacks the column


def read_sheet(path: Path, titles: Mapping[str, str], required: Sequence[str]) -> list[Row]:
    """The rows of a table with tabs, commas or semicolons between its cells.

    `titles` has a pattern for each column's title, in lower case with single blanks between words.
    The header is the first row that names all `required` columns, and what is above it is ignored.
    A table with no header has just the required columns, in that order.
    """
    rows = _split(path)
    columns = {column: position for position, column in enumerate(required)}
    width = len(required)
    for number, (line, cells) in enumerate(rows):
        named = _match_titles(cells, titles)
        if all(named[column] for column in required):
            for column in (column for column in named if len(named[column]) > 1):
                rivals = " and ".join(repr(cells[position]) for position in named[column])
                problem = f"{rivals} could each be the {column} column"
                raise InputError([Fault(str(path), problem, "Keep or name only one", line)])
            columns = {column: found[0] for column, found in named.items() if found}
            rows, width = rows[number + 1 :], len(cells)
            break

    remedy = f"Give a header that names the columns {' and '.join(required)}, and rows to match"
    if not rows:
        raise InputError([Fault(str(path), "the table has no rows", remedy)])
    if faults := [
        Fault(str(path), f"more than the {width} cells expected", remedy, line)
        for line, cells in rows
        if any(cells[width:])
    ]:
        raise InputError(faults[:1] if len(faults) == len(rows) else faults)
    blank = dict.fromkeys(titles, "")
    return [
        Row(line, blank | {column: cells[k] for column, k in columns.items() if k < len(cells)})
        for line, cells in rows
    ]


def _split(path: Path) -> list[tuple[int, list[str]]]:
    """The line number and cells of each row that is not blank."""
    text = read_text(path)
    if text.startswith(("PK\x03\x04", UNDECODABLE)):
        raise InputError([Fault(str(path), "not UTF-8 text", "Save the table as 'CSV UTF-8'")])
    lines = text.split("\n")
    delimiter = max("\t,;", key=lambda mark: sum(mark in line for line in lines))
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
    try:
        rows = [(reader.line_num, [cell.strip() for cell in cells]) for cells in reader]
    except csv.Error as error:
        fault = Fault(str(path), str(error), "Look for an unclosed quote", reader.line_num)
        raise InputError([fault]) from error
    return [(line, cells) for line, cells in rows if any(cells)]


def _match_titles(cells: list[str], titles: Mapping[str, str]) -> dict[str, list[int]]:
    """The positions of the cells that could be each column's title. Its own name beats others."""
    words = [" ".join(re.findall(r"[^\W_]+", cell.lower())) for cell in cells]
    return {
        column: [k for k, title in enumerate(words) if title == column]
        or [k for k, title in enumerate(words) if re.fullmatch(pattern, title)]
        for column, pattern in titles.items()
    }
