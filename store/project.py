"""A project folder, open for writing.

A change adds and removes genomes. It is begun, checkpointed any number of times, and committed
as the next release. Each of these steps ends with the rename of one small file, so a kill at any
moment leaves the project as it was after the last step.
"""

from __future__ import annotations

import shutil
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.align.pairs import PairRule
from allkin.align.scoring import Scoring
from allkin.align.sequences import Sequences
from allkin.core.errors import AllkinError
from allkin.core.files import NO_ROOM, DiskFull, replacing, sync, write_json
from allkin.store import lock
from allkin.store.catalogue import GenomeWriter
from allkin.store.curation import CuratedCluster, read_curation, write_curation
from allkin.store.genome import Genome
from allkin.store.layout import FORMAT, Layout
from allkin.store.manifest import Manifest
from allkin.store.pair_index import extend_index
from allkin.store.release import Release
from allkin.store.settings import FIRST_PASS_SHARE, Settings
from allkin.store.tables import ASSIGNMENT, FAMILY_CHANGE, GrowingTables
from allkin.store.tables import MEMBER as MEMBER


class Project:
    """`release` is the newest finished state, and `draft` the state at the last checkpoint."""

    @classmethod
    @contextmanager
    def open(cls, folder: str | PathLike[str], **options: Any) -> Iterator[Project]:
        """Lock a project, which is created if need be. Options of None come from the project."""
        layout = Layout(Path(folder))
        given = {name: value for name, value in options.items() if value is not None}
        Settings.from_options(_stored(layout) | given)  # bad options leave no trace
        _refuse_foreign_folder(layout)
        try:
            layout.root.mkdir(parents=True, exist_ok=True)
            with lock.hold(layout.lock), closing(cls(layout, given)) as project:
                yield project
        except OSError as error:
            if error.errno not in NO_ROOM:
                raise
            raise DiskFull(
                f"Cannot write to {folder}: {error.strerror}. Finished work is safe. "
                "Make room and run the same command again."
            ) from error

    def __init__(self, layout: Layout, options: dict[str, Any]) -> None:
        lock.refuse_distant_writer(layout.status)
        self.layout = layout
        self.scratch = layout.scratch
        self.settings = _settle(layout, options)
        layout.releases.mkdir(parents=True, exist_ok=True)
        shutil.rmtree(self.scratch, ignore_errors=True)
        self.scratch.mkdir(exist_ok=True)
        if _is_empty(layout):
            with replacing(layout.scoring) as draft:
                draft.write_bytes(Scoring.gonnet().to_bytes())
            sync(layout.root)

        newest = layout.newest_release()
        manifest = Manifest.read(layout.manifest(newest)) if newest else Manifest()
        self.release = self.draft = Release(layout, self.settings, manifest)
        self.scoring = self.release.scoring
        if layout.change.exists():
            change = Manifest.read(layout.change)
            if change.number > newest:
                self.draft = Release(layout, self.settings, change)
            else:  # killed between a commit and its tidying
                layout.change.unlink()
        self._checkpoint = self.draft.manifest
        self._tables = GrowingTables(layout, self._checkpoint.rows)

    def close(self) -> None:
        self._tables.close()
        shutil.rmtree(self.scratch, ignore_errors=True)

    @property
    def changing(self) -> bool:
        return self.draft is not self.release

    def begin(self, add: Sequence[Genome] = (), remove: Sequence[str] = ()) -> None:
        """Open a change. To replace a genome, remove its name and add the new one."""
        assert not self.changing
        release = self.release
        leaving = {release.genome(name).id for name in remove}
        staying = [genome for genome in release.genomes if genome.id not in leaving]
        names = [genome.name for genome in staying] + [genome.name for genome in add]
        assert len(set(names)) == len(names)
        writer = GenomeWriter(
            self._tables, self.scoring, release.copy_counts > 0, len(release.all_genomes)
        )
        arriving = [
            writer.append(genome) for genome in sorted(add, key=lambda g: (-len(g.ids), g.name))
        ]
        self._save(
            Manifest(
                number=release.number + 1,
                genomes=sorted([*(genome.id for genome in staying), *arriving]),
                added=sorted(genome.name for genome in add),
                removed=sorted(set(remove)),
            )
        )

    def curate(self, clusters: list[CuratedCluster] | None) -> None:
        """Set the clusters that a new project starts from. Later they can only be repeated."""
        if _is_empty(self.layout):
            self.layout.curation.unlink(missing_ok=True)
            if clusters:
                if self.settings.method == "exhaustive":
                    raise AllkinError("The exhaustive method has no clusters to start from.")
                write_curation(self.layout.curation, clusters)
        elif clusters is not None and clusters != read_curation(self.layout.curation):
            raise AllkinError(
                f"{self.layout.root} did not start from these clusters. "
                "Leave that option out, or choose another folder."
            )

    def abandon(self) -> None:
        """Drop the open change and all of its work."""
        self.layout.change.unlink()
        sync(self.layout.store)
        self.draft, self._checkpoint = self.release, self.release.manifest
        self.rewind()

    def rewind(self) -> None:
        """Drop the rows added since the last checkpoint."""
        self._tables.close()
        self._tables = GrowingTables(self.layout, self._checkpoint.rows)

    # What the master works with

    def sequences(self) -> Sequences:
        return self.draft.sequences()

    def proteins(self) -> NDArray[np.void]:
        return self.draft.proteins()

    @property
    def first_new_sequence(self) -> int:
        return self.release.tables.rows["sequences"]

    @property
    def first_new_protein(self) -> int:
        return self.release.tables.rows["proteins"]

    @property
    def first_new_member(self) -> int:
        return self.release.tables.rows["members"]

    def add_members(self, rows: NDArray[np.void]) -> None:
        self._tables.append("members", rows)

    def add_pairs(self, rows: NDArray[np.void]) -> None:
        self._tables.append("pairs", rows)

    @property
    def state(self) -> dict[str, Any]:
        return self._checkpoint.state

    def checkpoint(self, state: dict[str, Any]) -> None:
        """Make the added rows durable and visible, together with this JSON state."""
        assert self.changing
        self._save(replace(self._checkpoint, state=state))

    def _save(self, change: Manifest) -> None:
        replace(change, rows=self._tables.sync()).write(self.layout.change)
        # Read back, so that a run sees the very state that a resumed one would.
        self._checkpoint = Manifest.read(self.layout.change)
        self.draft = Release(self.layout, self.settings, self._checkpoint)

    def pair_mark(self) -> int:
        """Names the pairs up to the last checkpoint."""
        return self.draft.tables.rows["pairs"]

    def scan_pairs(
        self, columns: Sequence[str], mark: int | None = None
    ) -> Iterator[NDArray[np.void]]:
        return (chunk[list(columns)] for chunk in self.draft.tables.scan("pairs", stop=mark))

    # The end of a change

    def set_families(self, family: NDArray[np.int32], changes: NDArray[np.void]) -> None:
        """Give the family of each of `proteins()`, and the splits and merges. Then commit."""
        proteins = self.proteins()["id"]
        moved = np.flatnonzero(self.draft.family[proteins] != family)
        assignments = np.empty(len(moved), ASSIGNMENT)
        assignments["protein"], assignments["family"] = proteins[moved], family[moved]
        self._tables.append("families", assignments)
        history = np.empty(len(changes), FAMILY_CHANGE)
        history["release"] = self.draft.number
        for column in changes.dtype.names or ():
            history[column] = changes[column]
        self._tables.append("family_changes", history)

    def commit(self, **facts: Any) -> Release:
        """Publish the open change. `facts` are further fields of its manifest."""
        assert self.changing
        extend_index(self._tables)
        manifest = replace(
            self._checkpoint,
            rows=self._tables.sync(),
            state={},
            created=datetime.now(UTC).isoformat(timespec="seconds"),
            **facts,
        )
        manifest.write(self.layout.manifest(manifest.number))
        self.layout.change.unlink()
        self.layout.family_cache(self.release.number).unlink(missing_ok=True)
        self._checkpoint = manifest
        self.release = self.draft = Release(self.layout, self.settings, manifest)
        return self.release


def _refuse_foreign_folder(layout: Layout) -> None:
    if layout.description.exists():
        return
    for path in (layout.store, layout.results, layout.status):
        if path.exists():
            raise AllkinError(
                f"{layout.root} is not an allkin project, and its {path.name} would be "
                "overwritten. Choose another folder."
            )


def _stored(layout: Layout) -> dict[str, Any]:
    return layout.stored_options() if layout.description.exists() else {}


def _is_empty(layout: Layout) -> bool:
    return not layout.change.exists() and not layout.newest_release()


def _settle(layout: Layout, options: dict[str, Any]) -> Settings:
    """The project's settings, which are open to change only while it holds nothing."""
    stored = _stored(layout)
    if _is_empty(layout) and "min_score" in options:
        # Raising it too would lose close pairs, which score far less at PAM 224 than refined.
        lowered = FIRST_PASS_SHARE * options["min_score"]
        stored["first_pass_score"] = min(lowered, PairRule.first_pass_score)
    settings = Settings.from_options(stored | options)
    if _is_empty(layout):
        write_json(layout.description, {"format": FORMAT, "settings": settings.options()}, 2)
    elif differences := Settings.from_options(stored).differences(settings):
        raise AllkinError(
            f"{layout.root} was created with other parameters: {'; '.join(differences)}. "
            "Leave those options out, or choose another folder."
        )
    return settings
