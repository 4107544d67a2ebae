"""The list of a project's files, and its open change. It is the one file that writers replace."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass, field

from allkin.store.manifest import Manifest, StoredFile

# A file of this size is merged no further. So only compaction deletes it.
FULL_BYTES = 48 << 20


@dataclass(frozen=True)
class StoredPart:
    """The next rows of some tables."""

    file: StoredFile
    rows: dict[str, int]


@dataclass(frozen=True)
class StoredSegment:
    file: StoredFile
    rows: int
    releases: tuple[int, int] = (0, 0)  # the first and last that added rows; 0 in the open change
    mark: int = 0  # in the open change: how many marks were set before it


@dataclass(frozen=True)
class StoredRelease:
    number: int
    manifest: StoredFile
    derived: list[StoredFile]  # listed here too, so that they outlast the loss of the manifest


@dataclass(frozen=True)
class Change:
    manifest: Manifest
    parts: list[StoredPart] = field(default_factory=list)
    segments: list[StoredSegment] = field(default_factory=list)
    marks: int = 0


@dataclass(frozen=True)
class Contents:
    scoring: StoredFile | None = None
    curation: StoredFile | None = None
    parts: list[StoredPart] = field(default_factory=list)
    segments: list[StoredSegment] = field(default_factory=list)
    releases: list[StoredRelease] = field(default_factory=list)  # ascending
    change: Change | None = None

    def data_files(self) -> Iterator[StoredFile]:
        """What no release can do without, and nothing can rebuild."""
        yield from filter(None, (self.scoring, self.curation))
        change = self.change or Change(Manifest())
        yield from (part.file for part in self.parts + change.parts)
        yield from (segment.file for segment in self.segments + change.segments)

    def files(self) -> Iterator[StoredFile]:
        yield from self.data_files()
        for release in self.releases:
            yield release.manifest
            yield from release.derived
