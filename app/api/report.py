"""Writing the report again."""

from pathlib import Path

from allkin.api.outputs import drafting
from allkin.core.allocation import working_memory
from allkin.core.arguments import AnyPath
from allkin.query.catalog import Catalog
from allkin.reporting.page import write_report
from allkin.reporting.summary import summarise
from allkin.store.layout import EXPORTS, REPORT
from allkin.store.release import Release


def report(folder: AnyPath, output: AnyPath | None = None, *, release: int | None = None) -> Path:
    """Write a project's report, one HTML file that needs no network, and return its path.

    `output` is by default DIR/results/report.html, or in DIR/exports for an earlier release.
    """
    source = Release.open(folder, release)
    if output is not None:
        path = Path(output)
    elif source.number == source.layout.newest_release():
        path = source.layout.results / REPORT
    else:
        path = source.folder / EXPORTS / f"report-{source.number}.html"
    with drafting(path, source.layout) as draft:
        catalog = Catalog(source)
        write_report(catalog, summarise(source, catalog), draft, working_memory())
    return path
