"""A finished state of a project. It never changes, so any number of processes may read it."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress
from functools import cached_property, partial
from os import PathLike
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike, NDArray

from allkin.align.pairs import PAIR
from allkin.align.scoring import Scoring
from allkin.core.arrays import concatenate, take
from allkin.core.errors import AllkinError
from allkin.store import history, lock
from allkin.store.contents import Contents
from allkin.store.curation import CuratedCluster
from allkin.store.damage import Damaged
from allkin.store.derived import AnyDerived, NotDerived
from allkin.store.format_1 import Format1Snapshot
from allkin.store.layout import Layout
from allkin.store.manifest import FAMILIES, Manifest
from allkin.store.pairs import StoredPairs
from allkin.store.proteomes import LOADED_ONCE, StoredProteomes
from allkin.store.segments import Columns, Pairs
from allkin.store.settings import Settings
from allkin.store.snapshot import Snapshot


def turn(pairs: NDArray[np.void], where: NDArray[np.bool_] | np.bool_) -> None:
    """Swap the two sides of these PAIR rows, in place."""
    for one, other in (("first", "second"), ("start1", "start2"), ("end1", "end2")):
        ones, others = pairs[one].copy(), pairs[other].copy()
        pairs[one], pairs[other] = np.where(where, others, ones), np.where(where, ones, others)


class Release(StoredProteomes):
    """Its proteomes with their clusters and pairs, and the results derived from them."""

    def __init__(
        self,
        layout: Layout,
        settings: Settings,
        manifest: Manifest,
        snapshot: Snapshot,
    ) -> None:
        self.layout = layout
        self.folder = layout.root
        self.settings = settings
        self.number = manifest.number
        self._snapshot = snapshot
        self._earlier: dict[int, Release] = {}
        super().__init__(self._snapshot.catalogue(manifest), manifest)

    @classmethod
    def open(cls, folder: str | PathLike[str], number: int | None = None) -> Release:
        """The newest release, unless a number is given or a writer is still deriving from it."""
        return cls._open(folder, partial(_manifest_to_read, number=number))

    @classmethod
    def open_draft(cls, folder: str | PathLike[str]) -> Release:
        """The project as its open change leaves it, or else its newest release, or release 0."""
        return cls._open(folder, _draft_manifest)

    @classmethod
    def _open(cls, folder: str | PathLike[str], choose: Callable[[Snapshot], Manifest]) -> Release:
        layout = Layout(Path(folder))
        settings = Settings.from_options(layout.stored_options())
        while True:  # again if a writer has replaced files meanwhile
            is_old = layout.has_format_1()
            snapshot = (
                Format1Snapshot(layout) if is_old else Snapshot(layout, layout.read_contents())
            )
            try:
                manifest = choose(snapshot)
            except Damaged:
                if snapshot.is_current():
                    raise
            else:
                if snapshot.hold(manifest) or snapshot.is_current():
                    return cls(layout, settings, manifest, snapshot)

    @classmethod
    def empty(cls, folder: str | PathLike[str]) -> Release:
        """Release 0, which has no genomes."""
        layout = Layout(Path(folder))
        settings = Settings.from_options(layout.stored_options())
        return cls(layout, settings, Manifest(), Snapshot(layout, Contents()))

    def sharing(self, other: Release) -> Release:
        """Take over what `other` has loaded, if it has the same genomes."""
        ours, theirs = self.manifest, other.manifest
        if (ours.identity, ours.rows.get("names")) == (theirs.identity, theirs.rows.get("names")):
            vars(self).update({k: v for k, v in vars(other).items() if k in LOADED_ONCE})
        return self

    def prepare_lookups(self) -> None:
        """Load now what the first queries would wait for."""
        for name in (*LOADED_ONCE, *(["family"] if self.has(FAMILIES) else [])):
            getattr(self, name)

    @property
    def fingerprint(self) -> str:
        """Differs between any two releases whose tables may differ."""
        return self.manifest.fingerprint

    def history(self) -> list[Manifest]:
        """The manifests up to this one that are kept and can be read."""
        return [*history.manifests(self.layout, self.number - 1), self.manifest]

    @property
    def scoring(self) -> Scoring:
        return self._snapshot.scoring

    @property
    def curation(self) -> list[CuratedCluster]:
        return self._snapshot.curation

    # Clusters and pairs

    @property
    def member_count(self) -> int:
        return self.tables.rows["members"]

    def scan_members(self, start: int = 0, stop: int | None = None) -> Iterator[NDArray[np.void]]:
        """MEMBER rows in the order in which they were added, dead sequences too."""
        return self.tables.scan("members", start, stop)

    @property
    def pair_count(self) -> int:
        """Of the stored pairs between sequences, dead ones too."""
        return self.tables.rows["pairs"]

    @cached_property
    def pairs(self) -> StoredPairs:
        return self._snapshot.pairs(self.manifest)

    def scan_pairs(self, columns: Columns = None) -> Iterator[Pairs]:
        """PAIR rows between sequences, dead ones too. Their order differs from run to run."""
        return self.pairs.scan(columns)

    def pairs_since(self, earlier: Release | None) -> StoredPairs:
        return self._snapshot.pairs(self.manifest, earlier.manifest if earlier else None)

    def scan_new_pairs(self, since: Release, columns: Columns = None) -> Iterator[Pairs]:
        return self.pairs_since(since).scan(columns)

    def select_pairs(
        self, sequences: ArrayLike, among: ArrayLike | None = None, columns: Columns = None
    ) -> Iterator[Pairs]:
        """Each stored pair that has one end in `sequences` and, if given, the other in `among`."""
        return self.pairs.select(sequences, among, columns)

    def packed_pairs(
        self, columns: Columns = None, since: Release | None = None
    ) -> Iterator[bytes]:
        """Checked but not unpacked, in pieces that `read_segment` reads in any process."""
        return self.pairs_since(since).packed(columns)

    def pairs_of(self, sequence: int) -> Pairs:
        """Its PAIR rows with live sequences, kept or not, turned so that it comes first."""
        pairs = concatenate(self.select_pairs([sequence]), PAIR)
        turn(pairs, pairs["first"] != sequence)
        pairs = take(pairs, self.copy_counts[pairs["second"]] > 0)
        return pairs.take(pairs["second"].argsort())

    # Derived results

    def has(self, name: str) -> bool:
        return name in self.manifest.derived

    def derived(self, name: str) -> AnyDerived:
        if not self.has(name):
            raise NotDerived(
                f"Release {self.number} of {self.folder} has no {name}: that step was skipped or "
                f"has not ended. `allkin run -o {self.folder}` does it for the newest release."
            )
        return self._snapshot.derived(self.manifest, name)

    def earlier(self, name: str) -> Release | None:
        """The newest older release that has this result, unless it was given up."""
        number = self.manifest.bases.get(name, 0)
        if number not in self._earlier and number in self.layout.release_numbers():
            self._earlier[number] = Release.open(self.folder, number)
        release = self._earlier.get(number)
        return release if release and release.has(name) else None

    @cached_property
    def family(self) -> NDArray[np.int32]:
        """Each protein's family number; 0 for the dead."""
        return self.derived(FAMILIES).read("family")

    @cached_property
    def family_changes(self) -> NDArray[np.void]:
        """FAMILY_CHANGE rows of this release and all before it."""
        return self.derived(FAMILIES).read("changes")


def _draft_manifest(snapshot: Snapshot) -> Manifest:
    numbers = snapshot.numbers
    return snapshot.change() or (snapshot.manifest(numbers[-1]) if numbers else Manifest())


def _manifest_to_read(snapshot: Snapshot, number: int | None) -> Manifest:
    numbers, layout = snapshot.numbers, snapshot.layout
    if not numbers:
        raise AllkinError(
            f"{layout.root} has no results yet. Wait for its run, or repeat `allkin run` to resume."
        )
    if number is not None and number not in numbers:
        raise history.no_such_release(layout.root, number, numbers)
    manifest = snapshot.manifest(number or numbers[-1])
    if number is None and manifest.pending and len(numbers) > 1 and lock.is_held(layout.lock):
        with suppress(Damaged):
            return snapshot.manifest(numbers[-2])
    return manifest
