"""From format 1 to format 2. The old files stay untouched until the new ones are in force."""

import shutil
from contextlib import closing
from dataclasses import replace

import structlog

from allkin.store.catalogue import append_genome_record
from allkin.store.contents import Change, Contents, StoredPart
from allkin.store.curation import encode_curation
from allkin.store.damage import MISSING, Damaged
from allkin.store.format_1 import FORMAT_1_TABLES, Format1Snapshot, table_path
from allkin.store.genome import Genome
from allkin.store.history import format_1_path, manifests, newest_manifest, open_change
from allkin.store.layout import Layout
from allkin.store.manifest import FAMILIES, Manifest
from allkin.store.merging import merged_parts, merged_segments
from allkin.store.new_pairs import NewPairs
from allkin.store.segments import build_segment
from allkin.store.writer import TableWriter, Writer

log = structlog.get_logger()

_SAME_TABLES = ("proteins", "names", "sequences", "residues")


def migrate(layout: Layout) -> None:
    """Replays each release. A migration that was stopped starts again."""
    old, writer = Format1Snapshot(layout), Writer(layout, layout.stored_options())
    newest, change = newest_manifest(layout) or Manifest(), open_change(layout)
    _refuse_orphaned_rows(layout, newest, change)
    log.info("Migrating the project to format 2", releases=len(old.numbers))
    layout.data.mkdir(exist_ok=True)
    contents, before, converted = Contents(), Manifest(), Manifest()
    if newest.number or change:
        curation = old.curation and writer.write_bytes("curation", encode_curation(old.curation))
        contents = Contents(writer.write_bytes("scoring", old.scoring.to_bytes()), curation or None)

    for manifest in manifests(layout):
        parts, rows = _copy_tables(old, writer, before, manifest, converted.rows, members=True)
        pairs = NewPairs(writer, [], 0, manifest.rows["sequences"])
        for chunk in old.pairs(manifest, before).scan():
            pairs.add_segment(build_segment(chunk))
        segments = [replace(each, releases=(manifest.number,) * 2) for each in pairs.stored()]
        families = writer.write_arrays(FAMILIES, old.derived(manifest, FAMILIES).arrays)
        converted = replace(
            manifest,
            rows=rows | {"pairs": manifest.rows["pairs"]},
            derived={FAMILIES: replace(manifest.derived[FAMILIES], file=families)},
        )
        contents = replace(
            contents,
            parts=merged_parts(writer, contents.parts + parts),
            segments=merged_segments(writer, contents.segments + segments),
            releases=[*contents.releases, writer.write_manifest(converted)],
        )
        writer.sweep(contents)
        before = manifest

    if change:  # its checkpoint belongs to another version's plan, so only its genomes are kept
        parts, rows = _copy_tables(old, writer, before, change, converted.rows, members=False)
        rows["pairs"] = converted.rows.get("pairs", 0)
        contents = replace(contents, change=Change(replace(change, rows=rows), parts))
    writer.save(contents, converted)
    writer.describe()


def _refuse_orphaned_rows(layout: Layout, newest: Manifest, change: Manifest | None) -> None:
    """Pairs that no manifest counts belong to a release whose manifest is lost."""
    path = table_path(layout, "pairs")
    counted = newest.rows.get("pairs", 0) * FORMAT_1_TABLES["pairs"].itemsize
    uncounted = path.exists() and path.stat().st_size > counted
    if change.number > newest.number + 1 if change else uncounted:
        raise Damaged(format_1_path(layout, newest.number + 1), MISSING)


def _copy_tables(
    old: Format1Snapshot,
    writer: Writer,
    before: Manifest,
    manifest: Manifest,
    rows: dict[str, int],
    *,
    members: bool,
) -> tuple[list[StoredPart], dict[str, int]]:
    """The rows that `manifest` added, and the new totals."""
    catalogue = old.catalogue(manifest)
    with closing(TableWriter(writer, rows)) as tables:
        for name in (*_SAME_TABLES, "members") if members else _SAME_TABLES:
            for chunk in catalogue.tables.scan(name, before.rows.get(name, 0)):
                tables.append(name, chunk)
        for genome in catalogue.genomes[len(old.catalogue(before).genomes) :]:
            details = catalogue.details(genome)
            described = Genome(genome.name, [], [], details.descriptions, excluded=details.excluded)
            checked = replace(genome, annotation_checksum=described.annotation_checksum)
            append_genome_record(tables, checked, details)
        return tables.finish(), tables.rows


def remove_old_files(layout: Layout) -> None:
    """Those that a finished migration has left."""
    shutil.rmtree(layout.format_1_releases, ignore_errors=True)
    names = ["scoring.bin", "curation.json", "change.json", *(f"{n}.bin" for n in FORMAT_1_TABLES)]
    for pattern in (*names, "components-*.bin", ".draft-*"):
        for path in layout.store.glob(pattern):
            path.unlink()
