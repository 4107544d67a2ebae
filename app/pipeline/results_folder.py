"""DIR/results: the tables, summary and report of one release."""

import json
import time
import zlib
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from typing import Any

import structlog

from allkin.core.files import draft_folder, put_in_place
from allkin.protocol.runner import Runner
from allkin.query.catalog import Catalog
from allkin.reporting.page import write_report
from allkin.reporting.summary import (
    MOST_PAIR_ROWS,
    RESULT_FILES,
    SUMMARY,
    summarise,
    written_summary,
)
from allkin.reporting.tables import CLUSTERS, PAIRS, result_tables
from allkin.store.layout import REPORT
from allkin.store.release import Release

log = structlog.get_logger()

# A change of less than this share of the proteins rewrites no table of more rows than that.
SMALL_CHANGE = 0.1
MOST_ROWS_AFTER_SMALL_CHANGE = 10_000_000


def write_results(release: Release, *, runner: Runner, memory: int, asked: bool = False) -> None:
    """The summary goes first and comes back last: while it is there, all files are its own.

    If the user `asked` for the tables, it does not matter how small the last change was.
    """
    started = time.monotonic()
    folder, catalog, before = release.layout.results, Catalog(release), written_summary(release)
    folder.mkdir(exist_ok=True)
    summary = summarise(release, catalog)
    small = not asked and _is_small_change(before, summary)
    limit = min(MOST_PAIR_ROWS, MOST_ROWS_AFTER_SMALL_CHANGE) if small else MOST_PAIR_ROWS
    checksums, left_out = _unchanged(folder, before, summary), {}
    with draft_folder(folder) as draft, ThreadPoolExecutor(1) as pool:
        # The report is mostly Python, and the tables mostly kernels, so they can overlap.
        report = pool.submit(write_report, catalog, summary, draft / REPORT, memory)
        if runner.slots == 1:
            report.result()
        for table in result_tables(catalog, summary["counts"], runner, memory):
            if table.name in checksums:
                continue
            if table.rows * table.width <= limit:
                table.write(draft / table.name)
                checksums[table.name] = checksum(draft / table.name)
            else:
                left_out[table.name] = table.rows
                log.warning(
                    f"{table.name} is left out, as it would have {table.rows:,} rows. "
                    f"`allkin export --format {table.format}` writes it."
                )
        report.result()

        drafted = sorted(path.name for path in draft.iterdir())
        summary["files"] = sorted({*drafted, *checksums})
        summary |= {"checksums": dict(sorted(checksums.items())), "left_out": left_out}
        summary["stages"] |= {"results": {"seconds": round(time.monotonic() - started, 3)}}
        (draft / SUMMARY).write_text(json.dumps(summary, indent=2) + "\n")
        for name in (SUMMARY, *set(RESULT_FILES).difference(summary["files"])):
            (folder / name).unlink(missing_ok=True)
        for name in (*drafted, SUMMARY):
            put_in_place(draft / name, folder / name)


def checksum(path: Path) -> int:
    """CRC-32, as in the summary."""
    crc = 0
    with path.open("rb") as file:
        for piece in iter(partial(file.read, 1 << 20), b""):
            crc = zlib.crc32(piece, crc)
    return crc


def _is_small_change(before: dict[str, Any], summary: dict[str, Any]) -> bool:
    """Of the proteins, since the results that the folder holds."""
    old, new = (
        {(genome["name"], genome["checksum"], genome["proteins"]) for genome in each}
        for each in (before.get("genomes", []), summary["genomes"])
    )
    changed = sum(proteins for *_, proteins in old ^ new)
    again = before.get("fingerprint") == summary["fingerprint"]  # a file was deleted or damaged
    return not again and changed < SMALL_CHANGE * summary["counts"]["proteins"]


def _unchanged(folder: Path, before: dict[str, Any], summary: dict[str, Any]) -> dict[str, int]:
    """The checksums of the files that can stay. New families or orthologs change no pair."""
    if before.get("identity") != summary["identity"]:
        return {}
    known = before.get("checksums", {})
    return {
        name: known[name]
        for name in (PAIRS, CLUSTERS)
        if name in known and (folder / name).exists() and checksum(folder / name) == known[name]
    }
