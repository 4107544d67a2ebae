"""Tables that list the files of genomes, and may name them."""

import os
import re
from collections import Counter
from dataclasses import dataclass
from pathlib import Path

from allkin.formats.faults import Fault, FileFaults, InputError
from allkin.formats.inputs import layouts
from allkin.formats.inputs.files import Content, File
from allkin.formats.inputs.sheets import Cells, match_titles, read_sheet
from allkin.formats.names import name_problem

_SUFFIXES = (".csv", ".tsv", ".xlsx", ".xls", ".ods")  # Workbooks are refused as sheets.
_TEXT_SUFFIXES = (".txt", ".tab", ".list", ".lst")
_TITLES = {
    "name": (
        r"(genome|sample|species)( ?name| ?id)?|id",
        r"(strain|isolate)( ?name| ?id)?",
        r"organism( name)?|label|taxon",
        r"assembly( accession)?|accession",
    ),
    "path": (
        r"(file|fasta|proteome)( ?(file|name|path))?",
        r"(faa|proteins?|genbank|gbk|gbff|embl|gff3?|annotation)( ?(file|path))?",
    ),
}
_DECIMAL = re.compile(r"\d+[.,]\d+")
_ROWS_TRIED = 20


@dataclass(frozen=True)
class SheetEntry:
    name: str | None  # None in a plain list of paths
    path: Path
    line: int


def is_sample_sheet(file: File) -> bool:
    suffix = layouts.suffix(file.name)
    if suffix in _TEXT_SUFFIXES:
        # Faulty FASTA, HTML and FASTQ have their own messages.
        other = not file.head or b">" in file.head or file.head.startswith(b"@")
        return file.content is Content.UNKNOWN and not other
    return suffix in _SUFFIXES


def read_sample_sheet(sheet: Path, faults: FileFaults) -> list[SheetEntry]:
    """The rows that are sound. Relative paths start at the sheet's folder."""
    has_names = True

    def guess(rows: Cells) -> tuple[Cells, dict[str, int], int]:
        nonlocal has_names
        rows, columns, width = _guess_columns(sheet, rows)
        has_names = "name" in columns
        return rows, columns, width

    samples = []
    for row in read_sheet(sheet, _TITLES, ("name", "path"), guess):
        name, path = row.cells["name"], _locate(sheet, row.cells["path"])
        if has_names and (problem := name_problem(name)):
            faults.add(problem, "Give the genome another name", row.line)
        elif path is None:
            remedy = "Give a name and a path, either absolute or from the sheet's folder"
            faults.add(f"there is no file {row.cells['path']!r}", remedy, row.line)
        else:
            samples.append(SheetEntry(name if has_names else None, path, row.line))
    return samples


def _locate(sheet: Path, cell: str) -> Path | None:
    """A sheet that was written on Windows has backslashes."""
    for text in (cell, cell.replace("\\", "/")) if cell else ():
        path = sheet.parent / os.path.expanduser(text)  # noqa: PTH111
        if os.path.exists(path):  # noqa: PTH110 (Path.exists raises on an overlong name)
            return path
    return None


def _guess_columns(sheet: Path, rows: Cells) -> tuple[Cells, dict[str, int], int]:
    """Whatever their titles, the paths are in the column that looks so, and the names beside it."""

    def looks_like_a_path(cell: str) -> bool:
        return "/" in cell or layouts.has_known_suffix(cell)

    votes: Counter[int] = Counter()
    for _, cells in rows[:_ROWS_TRIED]:
        for k, cell in enumerate(cells):
            votes[k] += looks_like_a_path(cell) + bool(_locate(sheet, cell))
    path = max(votes, key=lambda k: (votes[k], k))
    cells_of_path = [cells[path] if path < len(cells) else "" for _, cells in rows]
    start = next(
        (
            k
            for k, cell in enumerate(cells_of_path)
            if looks_like_a_path(cell) or _locate(sheet, cell)
        ),
        0,
    )
    header = rows[start - 1][1] if start else []
    rows = rows[start:]
    width = len(rows[0][1])
    header = [""] * (width - len(header)) + header if len(header) > 1 or path == 1 else []

    others = [k for k in range(width) if k != path and any(any(c[k : k + 1]) for _, c in rows)]
    numbered = others[:1] == [0] and all(cells[0].isdecimal() for _, cells in rows)
    if numbered and (len(others) > 1 or (start and header[:1] == [""])):
        others.remove(0)
    titled = [k for k in match_titles(header, _TITLES).get("name", ()) if k in others]
    names = titled or others
    measures = header and not titled and any(_DECIMAL.fullmatch(cell) for cell in rows[0][1])
    if len(names) > 1 or measures:
        problem = "it is not clear which column has the genomes' names"
        raise InputError([Fault(str(sheet), problem, "Give that column the title 'name'")])
    return rows, {"path": path} | ({"name": names[0]} if names else {}), width
