"""Reads a project of format 1 as it lies, for readers and for the migration.

Each table is one file of plain records, with no checksums. Pairs and families are tables too.
"""

from __future__ import annotations

import json
import zlib
from collections.abc import Iterator, Mapping
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from allkin.align.pairs import PAIR
from allkin.align.scoring import Scoring
from allkin.core.arrays import take
from allkin.store.catalogue import Catalogue, Details, StoredGenome
from allkin.store.contents import Contents
from allkin.store.curation import CuratedCluster, decode_curation
from allkin.store.damage import MISSING, WRONG_SIZE, Damaged, read_stored
from allkin.store.derived import Derived
from allkin.store.history import format_1_manifest, open_change
from allkin.store.layout import Layout
from allkin.store.manifest import Manifest
from allkin.store.pairs import StoredPairs, filled, sets_of
from allkin.store.segments import Columns, Pairs, build_segment, dtype_of, joins
from allkin.store.snapshot import Snapshot
from allkin.store.tables import FAMILY_CHANGE, MEMBER, TABLES, WHOLE, Tables

FORMAT_1_TABLES = TABLES | {
    "members": np.dtype(MEMBER.descr[:-2]),  # with no ranges
    "pairs": PAIR,
    "pair_index": np.dtype("<i8"),
    "families": np.dtype([("protein", "<i4"), ("family", "<i4")]),  # a protein's last row holds
    "family_changes": FAMILY_CHANGE,
}


def table_path(layout: Layout, name: str) -> Path:
    return layout.store / f"{name}.bin"


class Format1Tables(Tables):
    def __init__(self, layout: Layout, rows: Mapping[str, int]) -> None:
        self._layout = layout
        self.rows = dict.fromkeys(FORMAT_1_TABLES, 0) | dict(rows)

    def read(self, name: str, start: int = 0, stop: int | None = None) -> NDArray:
        rows = self._read(name, start, stop)
        if name != "members":
            return rows
        members = np.empty(len(rows), MEMBER)
        members[list(rows.dtype.names or ())], members[["start", "end"]] = rows, WHOLE
        return members

    def _read(self, name: str, start: int, stop: int | None) -> NDArray:
        path, dtype = table_path(self._layout, name), FORMAT_1_TABLES[name]
        count = (self.rows[name] if stop is None else stop) - start
        if not count:
            return np.empty(0, dtype)
        if not path.exists():
            raise Damaged(path, MISSING)
        if path.stat().st_size < self.rows[name] * dtype.itemsize:
            raise Damaged(path, WRONG_SIZE)
        return np.fromfile(path, dtype, count, offset=start * dtype.itemsize)


class _Catalogue(Catalogue):
    @cached_property
    def genomes(self) -> list[StoredGenome]:
        records = map(json.loads, self.tables.read("genomes").tobytes().splitlines())
        return [StoredGenome(details_offsets=each.pop("details_span"), **each) for each in records]

    def details(self, genome: StoredGenome) -> Details:
        packed = self.tables.read("details", *genome.details_offsets).tobytes()
        return Details(**json.loads(zlib.decompress(packed)))

    def exceptions(self, genome: StoredGenome) -> Details:
        return self.details(genome)

    def annotation(self, genome: StoredGenome, position: int) -> dict[str, str]:
        return {"description": self.details(genome).descriptions[position]}


class _Pairs(StoredPairs):
    def __init__(self, tables: Tables, start: int) -> None:
        self._tables, self._start = tables, start

    def _rows(self) -> Iterator[Pairs]:
        return self._tables.scan("pairs", self._start)

    def scan(self, columns: Columns = None) -> Iterator[Pairs]:
        return (_projected(pairs, columns) for pairs in self._rows())

    def select(
        self, sequences: ArrayLike, among: ArrayLike | None = None, columns: Columns = None
    ) -> Iterator[Pairs]:
        sets = sets_of(sequences, among)
        return filled(_projected(take(rows, joins(rows, *sets)), columns) for rows in self._rows())

    def packed(self, columns: Columns = None) -> Iterator[bytes]:
        return map(build_segment, self._rows())


def _projected(pairs: Pairs, columns: Columns) -> Pairs:
    return pairs if columns is None else pairs[list(columns)].astype(dtype_of(columns))


class Format1Snapshot(Snapshot):
    def __init__(self, layout: Layout) -> None:
        super().__init__(layout, Contents())

    @cached_property
    def numbers(self) -> list[int]:
        return self.layout.release_numbers()

    def manifest(self, number: int) -> Manifest:
        return format_1_manifest(self.layout, number)

    def change(self) -> Manifest | None:
        return open_change(self.layout)

    def hold(self, manifest: Manifest) -> bool:
        return True

    def is_current(self) -> bool:
        return self.layout.has_format_1()

    def catalogue(self, manifest: Manifest) -> Catalogue:
        return _Catalogue(Format1Tables(self.layout, manifest.rows))

    def pairs(
        self, manifest: Manifest, since: Manifest | None = None, mark: int | None = None
    ) -> StoredPairs:
        start = since.rows.get("pairs", 0) if since else 0
        return _Pairs(Format1Tables(self.layout, manifest.rows), start)

    def derived(self, manifest: Manifest, name: str) -> Derived:
        """Families are all that this format has."""
        tables, record = Format1Tables(self.layout, manifest.rows), manifest.derived[name]
        proteins, last_number = tables.read("proteins"), 0
        family = np.zeros(len(proteins), np.int32)
        for rows in tables.scan("families"):
            # Where an index repeats, NumPy assigns the last value.
            family[rows["protein"].astype(np.int64)] = rows["family"].copy()
            last_number = max(last_number, int(rows["family"].max()))
        family[~np.isin(proteins["genome"], manifest.genomes)] = 0
        arrays = {
            "family": family,
            "changes": tables.read("family_changes"),
            "last_number": np.array([last_number]),
            "digests": np.zeros(0, np.int64),
        }
        return Derived(arrays, record.facts, record.settings)

    @cached_property
    def scoring(self) -> Scoring:
        return Scoring.from_bytes(read_stored(self.layout.store / "scoring.bin"))

    @cached_property
    def curation(self) -> list[CuratedCluster]:
        path = self.layout.store / "curation.json"
        return decode_curation(path.read_bytes()) if path.exists() else []
