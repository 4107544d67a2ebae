"""A project's files as one reading of its contents lists them."""

from __future__ import annotations

from collections.abc import Iterable
from dataclasses import replace
from functools import cached_property

from allkin.align.scoring import Scoring
from allkin.store.catalogue import Catalogue
from allkin.store.contents import FULL_BYTES, Contents, StoredSegment
from allkin.store.curation import CuratedCluster, decode_curation
from allkin.store.derived import AnyDerived, StoredDerived
from allkin.store.history import read_manifest
from allkin.store.layout import Layout
from allkin.store.manifest import Manifest, StoredFile
from allkin.store.pages import ArrayFile
from allkin.store.pairs import StoredPairs
from allkin.store.segments import Segment
from allkin.store.tables import Tables


class Snapshot:
    """Files that a writer may merge or replace are held open, so that readers need no lock."""

    def __init__(self, layout: Layout, contents: Contents, before: Snapshot | None = None) -> None:
        """Files that `before` has opened are shared with it."""
        self.layout = layout
        self.contents = contents
        names = {file.name for file in contents.data_files()}
        opened = before._files if before else {}
        self._files: dict[str, ArrayFile] = {n: f for n, f in opened.items() if n in names}

    @cached_property
    def numbers(self) -> list[int]:
        return [release.number for release in self.contents.releases]

    def manifest(self, number: int) -> Manifest:
        return read_manifest(self.layout, self.contents.releases[self.numbers.index(number)])

    def change(self) -> Manifest | None:
        return self.contents.change.manifest if self.contents.change else None

    def file(self, stored: StoredFile) -> ArrayFile:
        if stored.name not in self._files:
            path = self.layout.data / stored.name
            self._files[stored.name] = ArrayFile(path, stored.size, stored.digest)
        return self._files[stored.name]

    def hold(self, manifest: Manifest) -> bool:
        """Open what a writer could delete. Returns whether all of it is there."""
        contents = (
            self.contents if self._is_change(manifest) else replace(self.contents, change=None)
        )
        files = [file for file in contents.data_files() if file.size < FULL_BYTES]
        files += [record.file for record in manifest.derived.values()]
        return sum(self.file(file).hold_open() for file in files) == len(files)

    def is_current(self) -> bool:
        return self.layout.read_contents() == self.contents

    def _is_change(self, manifest: Manifest) -> bool:
        change = self.contents.change
        return change is not None and change.manifest.stamp == manifest.stamp

    def catalogue(self, manifest: Manifest) -> Catalogue:
        parts, change = self.contents.parts, self.contents.change
        if change and self._is_change(manifest):
            parts = parts + change.parts
        return Catalogue(Tables(parts, self.file, manifest.rows))

    def pairs(
        self, manifest: Manifest, since: Manifest | None = None, mark: int | None = None
    ) -> StoredPairs:
        """Those added after release `since`; of an open change, those before `mark`."""
        shown = range(since.number + 1 if since else 1, manifest.number + 1)
        segments = list(self._shown(self.contents.segments, shown))
        if self.contents.change and self._is_change(manifest):
            new = self.contents.change.segments
            segments += [Segment(self.file(s.file)) for s in new if mark is None or s.mark < mark]
        return StoredPairs(segments)

    def _shown(self, segments: Iterable[StoredSegment], shown: range) -> Iterable[Segment]:
        for segment in segments:
            first, last = segment.releases
            if max(first, shown.start) <= min(last, shown.stop - 1):
                whole = first in shown and last in shown
                yield Segment(self.file(segment.file), segment.releases, None if whole else shown)

    def derived(self, manifest: Manifest, name: str) -> AnyDerived:
        record = manifest.derived[name]
        return StoredDerived(self.file(record.file), record.facts, record.settings)

    def _bytes(self, stored: StoredFile) -> bytes:
        return self.file(stored).read("bytes").tobytes()

    @cached_property
    def scoring(self) -> Scoring:
        stored = self.contents.scoring
        return Scoring.from_bytes(self._bytes(stored)) if stored else Scoring.gonnet()

    @cached_property
    def curation(self) -> list[CuratedCluster]:
        stored = self.contents.curation
        return decode_curation(self._bytes(stored)) if stored else []
