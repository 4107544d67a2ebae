"""From the paths that the user gives to checked genomes."""

import os
from collections.abc import Iterable
from dataclasses import dataclass
from os import PathLike
from pathlib import Path

import structlog

from allkin.formats.fasta import GAPS, read_genome
from allkin.formats.faults import Fault, InputError, gathering
from allkin.formats.inputs.isoforms import SPLICE_SUFFIX, keep_longest_isoforms
from allkin.formats.inputs.sheets import read_sheet
from allkin.formats.limits import MAX_LENGTH
from allkin.formats.names import (
    NCBI_STEM,
    PROTEOME_SUFFIXES,
    check_name,
    genome_name,
    is_proteome,
    stem,
    uncompressed,
)
from allkin.store.genome import Genome

log = structlog.get_logger()

_SHEET_SUFFIXES = (".csv", ".tsv")
_SHEET_TITLES = {
    "name": r"(genome|sample|species)( name| id)?|id",
    "path": r"(file|fasta|proteome)( ?(file|name|path))?",
}
# Where an unpacked NCBI Datasets archive has its assemblies, seen from each of its levels.
_NCBI_ASSEMBLIES = ("*", "data/*", "ncbi_dataset/data/*")


@dataclass(frozen=True)
class _Source:
    name: str
    path: Path


def read_genomes(
    paths: Iterable[str | PathLike[str]],
    *,
    isoforms: Iterable[str | PathLike[str]] = (),
    max_length: int = MAX_LENGTH,
) -> list[Genome]:
    """The genomes in files, folders and sample sheets, by name.

    Raises one InputError that lists the faults of all files.
    """
    faults: list[Fault] = []
    sources: list[_Source] = []
    tables = [Path(table) for table in isoforms]
    for path in map(Path, paths):
        with gathering(faults):
            if path.is_dir():
                proteomes, splice_files = _list_folder(path)
                sources += [_Source(genome_name(file), file) for file in proteomes]
                tables += splice_files
            elif uncompressed(path).suffix.lower() in _SHEET_SUFFIXES:
                sources += _read_sample_sheet(path, faults)
            else:
                sources.append(_Source(genome_name(path), path))

    genomes = []
    for source in _distinct(sources, faults):
        with gathering(faults):
            genomes.append(read_genome(source.path, source.name, max_length=max_length))
    if faults:
        raise InputError(faults)
    for genome in genomes:
        if GAPS in genome.notes:
            log.warning("removed '-'; coordinates are ungapped", file=genome.source)
    return keep_longest_isoforms(genomes, tables) if tables else genomes


def ncbi_proteomes(folder: Path) -> list[Path]:
    """Those in folders of their own, as NCBI Datasets lays them out."""
    return sorted(
        file
        for pattern in _NCBI_ASSEMBLIES
        for file in folder.glob(f"{pattern}/{NCBI_STEM}.*")
        if is_proteome(file) and stem(file) == NCBI_STEM and not file.parent.name.startswith(".")
    )


def _list_folder(folder: Path) -> tuple[list[Path], list[Path]]:
    """The proteomes in a folder, and the splice files that go with them."""
    try:
        entries = sorted(entry for entry in folder.iterdir() if not entry.name.startswith("."))
    except PermissionError as error:
        raise InputError(
            [Fault(str(folder), "cannot be listed", "Check its permissions")]
        ) from error
    assemblies = ncbi_proteomes(folder)
    proteomes = [entry for entry in entries if is_proteome(entry) and not entry.is_dir()]
    splice_names = {genome_name(file) + SPLICE_SUFFIX for file in proteomes}
    splice_files = [entry for entry in entries if entry.name in splice_names]

    used = {file.relative_to(folder).parts[0] for file in (*proteomes, *splice_files, *assemblies)}
    if skipped := [entry.name for entry in entries if entry.name not in used]:
        log.info("skipped what is not a proteome", folder=str(folder), files=", ".join(skipped))
    if not used:
        remedy = f"Name the files, or end their names in {', '.join(PROTEOME_SUFFIXES)}"
        raise InputError([Fault(str(folder), "no proteomes in this folder", remedy)])
    return proteomes + assemblies, splice_files


def _read_sample_sheet(sheet: Path, faults: list[Fault]) -> list[_Source]:
    """The rows that are sound. Relative paths start at the sheet's folder."""
    sources = []
    for row in read_sheet(sheet, _SHEET_TITLES, required=("name", "path")):
        with gathering(faults):
            check_name(row.cells["name"], str(sheet), row.line)
            path = sheet.parent / os.path.expanduser(row.cells["path"])  # noqa: PTH111
            if os.path.isfile(path):  # noqa: PTH113 (Path.is_file raises on an overlong name)
                sources.append(_Source(row.cells["name"], path))
            else:
                problem = f"there is no file {row.cells['path']!r}"
                remedy = "Give a name and a path, either absolute or from the sheet's folder"
                faults.append(Fault(str(sheet), problem, remedy, row.line))
    return sources


def _distinct(sources: list[_Source], faults: list[Fault]) -> list[_Source]:
    """One source for each name, by name. Naming the same file twice does no harm."""
    by_name: dict[str, _Source] = {}
    for source in sorted(sources, key=lambda source: (source.name, source.path)):
        first = by_name.setdefault(source.name, source)
        if first is not source and first.path.resolve() != source.path.resolve():
            problem = f"gives the genome name {source.name!r}, as {first.path} does"
            faults.append(Fault(str(source.path), problem, "Rename one, or leave one out"))
    return list(by_name.values())
