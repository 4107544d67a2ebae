"""DIR/results: the tables, summary and report of one release."""

import json
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

import structlog

from allkin.core.files import draft_folder, put_in_place
from allkin.families.listing import Listing
from allkin.families.tables import write_tables
from allkin.protocol.runner import ThreadRunner
from allkin.reporting.page import write_report
from allkin.reporting.summary import MOST_PAIR_ROWS, SUMMARY, summarise
from allkin.store.layout import REPORT
from allkin.store.pair_table import write_clusters, write_pairs
from allkin.store.protein_pairs import protein_pairs
from allkin.store.release import Release

log = structlog.get_logger()

PAIRS = "pairs.tsv.gz"


def write_results(release: Release, *, threads: int, memory: int) -> None:
    """The summary goes first and comes back last: while it is there, all files are its own."""
    started = time.monotonic()
    folder = release.layout.results
    folder.mkdir(exist_ok=True)
    with draft_folder(folder) as draft:
        summary = summarise(release)
        with ThreadPoolExecutor(1) as pool:
            # These are mostly Python, and the pairs mostly kernels, so they can overlap.
            others = pool.submit(_write_others, release, summary, draft, memory)
            if threads == 1:
                others.result()
            _write_pairs(release, summary["counts"]["pairs"], draft / PAIRS, threads, memory)
            others.result()

        summary["files"] = sorted(path.name for path in draft.iterdir())
        summary["stages"] |= {"results": {"seconds": round(time.monotonic() - started, 3)}}
        (draft / SUMMARY).write_text(json.dumps(summary, indent=2) + "\n")
        for name in (SUMMARY, PAIRS):
            (folder / name).unlink(missing_ok=True)
        for name in (*summary["files"], SUMMARY):
            put_in_place(draft / name, folder / name)


def _write_pairs(release: Release, rows: int, path: Path, threads: int, memory: int) -> None:
    if rows <= MOST_PAIR_ROWS:
        with ThreadRunner(threads) as runner:
            write_pairs(release, protein_pairs(release, memory=memory), path, runner)
    else:
        log.warning(
            f"{PAIRS} is left out, as it would have {rows:,} rows. "
            "`allkin export --format pairs` writes it."
        )


def _write_others(release: Release, summary: dict[str, Any], folder: Path, memory: int) -> None:
    write_clusters(release, folder / "clusters.tsv.gz", memory)
    listing, missing = Listing.of_release(release), release.manifest.family_settings["missing"]
    family = release.family[listing.proteins["id"]]
    write_tables(folder, family, listing, release.family_changes, missing)
    write_report(release, summary, folder / REPORT, memory)
