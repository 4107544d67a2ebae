"""A release in other tools' formats."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.api.export_formats import FORMATS
from allkin.api.outputs import drafting
from allkin.core.allocation import default_threads, working_memory
from allkin.core.arguments import AnyPath, listed
from allkin.core.errors import AllkinError
from allkin.core.wording import counted
from allkin.formats.exports.selection import PairFilter, Selection
from allkin.protocol.runner import ThreadRunner
from allkin.query.catalog import Catalog
from allkin.query.groups import ProteinGroups
from allkin.reporting.summary import summarise
from allkin.store.layout import EXPORTS
from allkin.store.release import Release


def export(
    folder: AnyPath,
    format: str,
    output: AnyPath | None = None,
    *,
    genomes: str | Iterable[str] | None = None,
    missing: int = 0,
    release: int | None = None,
    memory: int | None = None,
    threads: int | None = None,
    **filters: Any,
) -> Path:
    """Write a project's pairs or orthologs for another tool, and return the path written.

    `output` is by default in DIR/exports. With `genomes`, only what lies among them is written.
    `missing` is how many of them a single-copy orthogroup may lack. `filters` are `min_score`,
    `max_distance`, `min_coverage`, `oma_filter` and `unbiased`.

    >>> allkin.export("out", "parquet", "close.parquet", max_distance=50)
    """
    pair_filter = PairFilter(**filters)
    _check_options(format, pair_filter, genomes is not None, missing)
    source = Release.open(folder, release)
    names = source.genomes_by_name if genomes is None else sorted(set(listed(genomes)))
    if not names:
        raise AllkinError("There is no genome to export.")
    chosen = [source.genome(name) for name in names]
    path = Path(output or source.folder / EXPORTS / FORMATS[format].default_name)
    with (
        ThreadRunner(threads or default_threads()) as runner,
        drafting(path, source.layout, is_folder=FORMATS[format].is_folder) as draft,
    ):
        selection = Selection(source, chosen, pair_filter, working_memory(memory), runner)
        if FORMATS[format].has_pairs:
            _write_pairs(format, selection, draft)
        else:
            _write_groups(format, selection, missing, draft)
    return path


def _check_options(format: str, pair_filter: PairFilter, some_genomes: bool, missing: int) -> None:
    if format not in FORMATS:
        raise AllkinError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
    if not FORMATS[format].takes_genomes and (some_genomes or pair_filter != PairFilter()):
        raise AllkinError(f"{format} holds the whole release, so it cannot be filtered.")
    if not FORMATS[format].has_pairs and pair_filter != PairFilter():
        raise AllkinError(f"{format} holds no alignments, so it can be filtered only by genome.")
    if missing and not FORMATS[format].takes_missing:
        raise AllkinError("Missing genomes are allowed only in single-copy and supermatrix.")
    if missing < 0:
        raise AllkinError(f"The number of missing genomes is {missing}; the least is 0.")


# Writers are imported where they are called: Numba and DuckDB each take longer to import than a
# small export takes to write.


def _write_pairs(format: str, selection: Selection, path: Path) -> None:
    match format:
        case "pairs":
            from allkin.store.pair_table import write_pairs

            write_pairs(selection.release, selection.pairs(), path, selection.runner)
        case "parquet":
            from allkin.formats.exports.parquet import write_parquet

            write_parquet(selection, path)
        case "blast":
            from allkin.formats.exports.blast import write_blast

            write_blast(selection, path)
        case "orthofinder":
            from allkin.formats.exports.blast import write_orthofinder

            write_orthofinder(selection, path)
        case "oma":
            from allkin.formats.exports.oma import write_oma

            write_oma(selection, path)


def _write_groups(format: str, selection: Selection, missing: int, path: Path) -> None:
    catalog = Catalog(selection.release, selection.genomes)
    match format:
        case "roary" | "representatives":
            from allkin.formats.exports.pan_genome import write_representatives, write_roary

            groups = catalog.need_orthogroups()
            numbers = groups.numbers[(-groups.genome_counts[groups.numbers]).argsort(kind="stable")]
            summary = groups.columns(numbers)
            if format == "roary":
                write_roary(selection.release, groups, numbers, summary, path)
                path /= "pan_genome_reference.faa"
            write_representatives(selection.release, groups.representatives(numbers), summary, path)
        case "single-copy" | "supermatrix":
            from allkin.formats.exports.phylogenomics import write_single_copy, write_supermatrix

            write = write_supermatrix if format == "supermatrix" else write_single_copy
            write(selection, _single_copies(catalog.need_orthogroups(), missing), path)
        case "tables":
            from allkin.reporting.tables import result_tables

            counts = summarise(selection.release, catalog)["counts"]
            for table in result_tables(catalog, counts, selection.runner, selection.memory):
                if table.format == format:
                    table.write(path / table.name)
        case _:
            from allkin.formats.exports import orthology, orthoxml

            writers = {
                "orthologs": orthology.write_orthologs,
                "orthologues": orthology.write_orthofinder_orthologues,
                "orthogroups": orthology.write_orthogroups,
                "orthoxml": orthoxml.write_orthoxml,
                "gene-trees": orthology.write_gene_trees,
            }
            writers[format](selection, catalog.need_orthology(), path)


def _single_copies(groups: ProteinGroups, missing: int) -> dict[str, NDArray[np.int64]]:
    """One protein alone says nothing of a tree, however many genomes may be missing."""
    genomes = len(groups.genome_names)
    loosest = max(genomes - 2, 0)
    numbers = groups.single_copy(min(missing, loosest))
    if not len(numbers):
        problem = f"No orthogroup has one copy in each of the {counted(genomes, 'genome')}"
        problem += f", or in all but {missing}." if missing else "."
        if len(others := groups.single_copy(loosest)):
            least = genomes - int(groups.sizes[others].max())
            problem += f" --missing {least} gives {len(groups.single_copy(least)):,}."
        raise AllkinError(problem)
    return {groups.name(number): groups.members(number) for number in numbers.tolist()}
