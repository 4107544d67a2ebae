"""A release in other tools' formats."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from allkin.api.export_formats import FORMATS
from allkin.api.outputs import drafting
from allkin.core.allocation import default_threads, working_memory
from allkin.core.arguments import AnyPath, listed
from allkin.core.errors import AllkinError
from allkin.families.record import family_name
from allkin.formats.exports.selection import PairFilter, Selection
from allkin.protocol.runner import ThreadRunner
from allkin.store.layout import EXPORTS
from allkin.store.release import Release


def export(
    folder: AnyPath,
    format: str,
    output: AnyPath | None = None,
    *,
    genomes: str | Iterable[str] | None = None,
    release: int | None = None,
    memory: int | None = None,
    threads: int | None = None,
    **filters: Any,
) -> Path:
    """Write a project's pairs or families for another tool, and return the path written.

    `output` is by default in DIR/exports. With `genomes`, only what lies among them is written.
    `filters` are `min_score`, `max_distance`, `min_coverage`, `oma_filter` and `unbiased`.

    >>> allkin.export("out", "parquet", "close.parquet", max_distance=50)
    """
    if format not in FORMATS:
        raise AllkinError(f"There is no format {format!r}. Choose from {', '.join(FORMATS)}.")
    pair_filter = PairFilter(**filters)
    if not FORMATS[format].has_pairs and pair_filter != PairFilter():
        raise AllkinError(f"{format} holds families, so it can be filtered only by genome.")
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
        _write(
            format, Selection(source, chosen, pair_filter, working_memory(memory), runner), draft
        )
    return path


def _write(format: str, selection: Selection, path: Path) -> None:
    """Numba and DuckDB each take longer to import than a small export takes to write."""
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
        case "orthogroups":
            from allkin.formats.exports.orthology import write_orthogroups

            write_orthogroups(selection, path)
        case "orthoxml":
            from allkin.formats.exports.orthology import write_orthoxml

            write_orthoxml(selection, path, family_name)
