"""Giving up releases, and with them the data that no other release needs.

Ids stay as they are, so a sequence, protein or genome that is erased leaves a blank row. All new
files are written before the one rename that commits them.
"""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from contextlib import closing, suppress
from dataclasses import replace
from itertools import accumulate

import numpy as np
from numpy.typing import NDArray

from allkin.align.sequences import UNKNOWN
from allkin.core.arrays import offsets_of, runs_up_to, take
from allkin.core.errors import AllkinError
from allkin.store.catalogue import Details, append_genome_record
from allkin.store.contents import StoredPart, StoredSegment
from allkin.store.damage import Damaged
from allkin.store.history import no_such_release, read_manifest
from allkin.store.manifest import Manifest
from allkin.store.memberships import cluster_count
from allkin.store.merging import merge_stored, merged_segments
from allkin.store.project import Project
from allkin.store.release import Release
from allkin.store.segments import Segment, SequenceSet
from allkin.store.writer import TableWriter, Writer

Mask = NDArray[np.bool_]

_CHUNK_RESIDUES = 1 << 22
_AUDIT = re.compile("[0-9]{6}|[0-9a-f]{32}")


def give_up(project: Project, numbers: Collection[int]) -> int:
    """Returns how many sequences of removed genomes stay, as representatives of live clusters."""
    _refuse_losses(project, numbers)
    contents, release, writer = project.contents, project.release, project.writer
    kept = [each for each in contents.releases if each.number not in numbers]
    manifests = [read_manifest(project.layout, each) for each in kept]
    tables = _KeptRows(release, manifests)
    parts, segments = contents.parts, contents.segments
    if tables.erases_something():
        parts, rows = tables.write(writer)
        segments = _segments_among(writer, segments, tables.is_live)
        added = _pairs_by_release(writer, segments)
        for position, manifest in enumerate(manifests):
            pairs = sum(count for number, count in added.items() if number <= manifest.number)
            manifests[position] = replace(manifest, rows=rows[position] | {"pairs": pairs})
        kept = [writer.write_manifest(manifest) for manifest in manifests]
    project.save(replace(contents, parts=parts, segments=segments, releases=kept), manifests[-1])
    project.rewind()
    in_use = {name for each in manifests for name in (each.identity, f"{each.number:06}")}
    for audit in (project.layout.root / "audits").glob("*.json"):  # they name proteins too
        if audit.stem not in in_use and _AUDIT.fullmatch(audit.stem):
            audit.unlink()
    return int(np.count_nonzero(tables.is_needed & ~tables.is_live))


def _refuse_losses(project: Project, numbers: Collection[int]) -> None:
    folder, newest = project.layout.root, project.release.manifest
    stored = {release.number: release for release in project.contents.releases}
    if project.changing or not stored:
        raise AllkinError(
            f"{folder} has an unfinished change. Finish it first with `allkin run -o {folder}`."
        )
    if max(numbers, default=0) > newest.number:
        raise no_such_release(folder, max(numbers), [*stored])
    if newest.number in numbers:
        raise AllkinError(f"Release {newest.number} is the newest, which cannot be given up.")
    for name, number in newest.bases.items():
        if name not in newest.derived and number in numbers and number in stored:
            with suppress(Damaged):  # it is lost already
                record = read_manifest(project.layout, stored[number]).derived.get(name)
                if record and record.lasting:
                    raise AllkinError(
                        f"Release {number} is the last with {name}, whose ids the next must keep. "
                        f"Run `allkin run -o {folder}` first, or keep that release."
                    )


class _KeptRows:
    """The rows of the tables that some releases need. `release` is the newest of them."""

    def __init__(self, release: Release, manifests: Sequence[Manifest]) -> None:
        self._release, self._manifests = release, manifests
        genomes = sorted({genome for manifest in manifests for genome in manifest.genomes})
        self._is_named = np.isin(release.protein_table["genome"], genomes)
        self.is_live = np.zeros(release.sequence_count, np.bool_)
        self.is_live[release.protein_table["sequence"][self._is_named]] = True

        # New genomes reach a cluster's members through its representatives, so those stay.
        self._is_open = np.arange(cluster_count(release)) < len(release.curation)
        for rows in release.scan_members():
            self._is_open[rows["cluster"][self.is_live[rows["sequence"]]]] = True
        self.is_needed = self.is_live.copy()
        for rows in release.scan_members():
            self.is_needed[rows["sequence"][self._members_kept(rows)]] = True

        lines = release.tables.read("genomes").tobytes().splitlines(keepends=True)
        self._line_offsets = [*accumulate(map(len, lines), initial=0)]
        self._records = release.catalogue.records()
        self._records_in_use: set[int] = set()
        for manifest in manifests:
            earlier = self._records[: self._record_count(manifest)]
            last = {record.id: line for line, record in enumerate(earlier)}
            self._records_in_use.update(last[genome] for genome in manifest.genomes)

    def _record_count(self, manifest: Manifest) -> int:
        return self._line_offsets.index(manifest.rows["genomes"])

    def _members_kept(self, rows: NDArray[np.void]) -> Mask:
        anchors = rows["representative"] & self._is_open[rows["cluster"]]
        return self.is_live[rows["sequence"]] | anchors

    def erases_something(self) -> bool:
        named = {line for line, record in enumerate(self._records) if record.name}
        return named != self._records_in_use

    def write(self, writer: Writer) -> tuple[list[StoredPart], list[dict[str, int]]]:
        """The new parts, and how many of their rows each release has."""
        with closing(TableWriter(writer, {})) as tables:
            genomes, details = self._write_genomes(tables)
            names, residues = self._write_proteins(tables), self._write_sequences(tables)
            rows, start = [], 0
            for manifest in self._manifests:
                for members in self._release.scan_members(start, manifest.rows["members"]):
                    tables.append("members", take(members, self._members_kept(members)))
                start, line = manifest.rows["members"], self._record_count(manifest)
                counts = {
                    "genomes": genomes[line],
                    "details": details[line],
                    "names": int(names[manifest.rows["proteins"]]),
                    "residues": int(residues[manifest.rows["sequences"]]),
                    "members": tables.rows["members"],
                }
                rows.append(manifest.rows | counts)
            return tables.finish(), rows

    def _write_genomes(self, tables: TableWriter) -> tuple[list[int], list[int]]:
        """The sizes of the two tables after each number of records."""
        genomes, details = [0], [0]
        for line, record in enumerate(self._records):
            if line in self._records_in_use:
                append_genome_record(tables, record, self._release.catalogue.details(record))
            else:
                append_genome_record(tables, record.erased(), Details([], {}, {}))
            genomes.append(tables.rows["genomes"])
            details.append(tables.rows["details"])
        return genomes, details

    def _write_proteins(self, tables: TableWriter) -> NDArray[np.int64]:
        """Returns the offsets of their names."""
        release, proteins = self._release, self._release.protein_table.copy()
        sizes = np.diff(release.name_offsets)
        text = np.frombuffer(release.name_bytes, np.uint8)
        tables.append("names", text[np.repeat(self._is_named, sizes) | (text == ord("\n"))])
        offsets = offsets_of(np.where(self._is_named, sizes, 1))
        proteins["name_end"] = offsets[1:] - 1
        proteins["name_rank"] *= self._is_named
        proteins["sequence"] *= self.is_needed[proteins["sequence"]]
        tables.append("proteins", proteins)
        return offsets

    def _write_sequences(self, tables: TableWriter) -> NDArray[np.int64]:
        """An erased sequence is one unknown residue. Returns their offsets."""
        rows = self._release.tables.read("sequences")
        for run in runs_up_to(self._release.lengths, _CHUNK_RESIDUES):
            sequences, needed = self._release.sequences(run.start, run.stop), self.is_needed[run]
            kept, blanks = np.repeat(needed, sequences.lengths), sequences.offsets[:-1][~needed]
            sequences.residues[blanks], kept[blanks] = UNKNOWN, True
            tables.append("residues", sequences.residues[kept])
        rows[~self.is_needed] = (1, 0.0, b"")
        tables.append("sequences", rows)
        return offsets_of(rows["length"])


def _segments_among(
    writer: Writer, segments: Sequence[StoredSegment], is_live: Mask
) -> list[StoredSegment]:
    live, dead = (SequenceSet(np.flatnonzero(mask)) for mask in (is_live, ~is_live))
    cleaned = [
        merge_stored(writer, [each], live)
        if Segment(writer.open(each.file)).pages_with(dead).any()
        else each
        for each in segments
    ]
    return merged_segments(writer, [each for each in cleaned if each.rows])


def _pairs_by_release(writer: Writer, segments: Sequence[StoredSegment]) -> Counter[int]:
    added: Counter[int] = Counter()
    for each in segments:
        releases = Segment(writer.open(each.file), each.releases).releases_of(0, each.rows)
        added.update(dict(enumerate(np.bincount(releases).tolist())))
    return added
