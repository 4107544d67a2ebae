"""A project folder, open for writing.

A change adds and removes genomes. It is begun, checkpointed any number of times, and committed
as the next release, to which derived results are then attached. Each of these steps ends with the
rename of one small file, so a kill at any moment leaves the project as it was after the last step.
"""

from __future__ import annotations

import json
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager
from dataclasses import replace
from os import PathLike
from pathlib import Path
from secrets import token_hex
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from allkin.align.sequences import Sequences
from allkin.core.errors import AllkinError
from allkin.store import opening
from allkin.store.catalogue import GenomeWriter
from allkin.store.contents import Change, Contents
from allkin.store.curation import CuratedCluster, encode_curation
from allkin.store.genome import Genome
from allkin.store.history import read_manifest
from allkin.store.layout import Layout
from allkin.store.manifest import Manifest, now
from allkin.store.merging import merged_parts, merged_segments
from allkin.store.new_pairs import Merge, NewPairs
from allkin.store.pair_tally import PairTally
from allkin.store.pairs import StoredPairs
from allkin.store.release import Release
from allkin.store.segments import Columns, Pairs
from allkin.store.snapshot import Snapshot
from allkin.store.writer import TableWriter

Mark = dict[str, int]  # how far the open change's pairs and members had come

_MOST_NEW_PARTS = 8


class Project:
    """`release` is the newest finished state, and `draft` the state at the last checkpoint."""

    @classmethod
    @contextmanager
    def open(
        cls, folder: str | PathLike[str], *, served: bool = False, **options: Any
    ) -> Iterator[Project]:
        """Lock a project, which is created if need be. Options of None come from the project."""
        layout = Layout(Path(folder))
        given = {name: value for name, value in options.items() if value is not None}
        opening.refuse_unfit(layout, given)
        with opening.locked(layout, served=served), closing(cls(layout, given)) as project:
            yield project

    def __init__(self, layout: Layout, options: dict[str, Any]) -> None:
        self.layout = layout
        self.scratch = layout.scratch
        self.settings, self.writer, contents = opening.prepare(layout, options)
        newest = read_manifest(layout, contents.releases[-1]) if contents.releases else Manifest()
        opening.tidy(self.writer, contents, newest)
        self._snapshot = Snapshot(layout, contents)
        self._tables = TableWriter(self.writer, {})
        self.release = self.draft = self.view(newest)
        self._adopt(contents, None)
        self.rewind()
        self.scoring = self.release.scoring

    def close(self) -> None:
        self._tables.close()

    @property
    def contents(self) -> Contents:
        return self._snapshot.contents

    @property
    def changing(self) -> bool:
        return self.contents.change is not None

    @property
    def _change(self) -> Change:
        assert self.contents.change
        return self.contents.change

    def view(self, manifest: Manifest) -> Release:
        self._snapshot.hold(manifest)
        return Release(self.layout, self.settings, manifest, self._snapshot)

    def _adopt(self, contents: Contents, newest: Manifest | None) -> None:
        self._snapshot = Snapshot(self.layout, contents, self._snapshot)
        if newest:
            self.release = self.view(newest).sharing(self.release)
        change = contents.change
        self.draft = self.view(change.manifest).sharing(self.draft) if change else self.release

    def save(self, contents: Contents, newest: Manifest | None = None) -> None:
        """Put these contents in force. `newest` is their newest release, if that has changed."""
        self.writer.save(contents, newest or self.release.manifest)
        self._adopt(contents, newest)

    # The start of a change

    def begin(
        self,
        add: Sequence[Genome] = (),
        remove: Sequence[str] = (),
        annotate: Sequence[Genome] = (),
        **facts: Any,
    ) -> None:
        """Open a change, in place of any that is open. `facts` are further fields of its manifest.

        To replace a genome, remove its name and add the new one. Those in `annotate` differ from
        the stored ones only in their descriptions.
        """
        release = self.release
        leaving = {release.genome(name).id for name in remove}
        staying = [genome for genome in release.genomes if genome.id not in leaving]
        names = [genome.name for genome in staying] + [genome.name for genome in add]
        assert len(set(names)) == len(names)
        with closing(TableWriter(self.writer, release.manifest.rows)) as tables:
            live = release.copy_counts > 0
            writer = GenomeWriter(tables, release.catalogue, self.scoring, live)
            arriving = [writer.append(g) for g in sorted(add, key=lambda g: (-len(g.ids), g.name))]
            for genome in annotate:
                writer.annotate(release.genome(genome.name), genome)
            parts = tables.finish()
        manifest = release.manifest.successor(
            token_hex(16),
            rows=tables.rows | {"pairs": release.pair_count},
            genomes=sorted([*(genome.id for genome in staying), *arriving]),
            added=sorted(genome.name for genome in add),
            removed=sorted(set(remove)),
            annotated=sorted(genome.name for genome in annotate),
            **facts,
        )
        scoring = self.contents.scoring or self.writer.write_bytes(
            "scoring", self.scoring.to_bytes()
        )
        self.save(replace(self.contents, scoring=scoring, change=Change(manifest, parts)))
        self.rewind()

    def curate(self, clusters: list[CuratedCluster] | None) -> None:
        """Set the clusters that a new project starts from. Later they can only be repeated."""
        if self.changing or self.release.number:
            if clusters is not None and clusters != self.draft.curation:
                raise AllkinError(
                    f"{self.layout.root} did not start from these clusters. "
                    "Leave that option out, or choose another folder."
                )
        elif clusters and self.settings.method == "exhaustive":
            raise AllkinError("The exhaustive method has no clusters to start from.")
        elif clusters:
            file = self.writer.write_bytes("curation", encode_curation(clusters))
            self.save(replace(self.contents, curation=file))
        elif self.contents.curation:
            self.save(replace(self.contents, curation=None))

    def choose(self, choices: dict[str, dict[str, Any]]) -> None:
        """Set the settings of the results that will be derived from the open change."""
        change = replace(self._change, manifest=replace(self._change.manifest, choices=choices))
        self.save(replace(self.contents, change=change))
        self.rewind()

    def abandon(self) -> None:
        """Drop the open change and all of its work."""
        self.save(replace(self.contents, change=None))
        self.rewind()

    def rewind(self) -> None:
        """Drop what was added since the last checkpoint."""
        change = self.contents.change or Change(self.release.manifest)
        self._tables.close()
        self._tables, self._parts = TableWriter(self.writer, change.manifest.rows), change.parts
        sequences = self.draft.sequence_count
        self._pairs = NewPairs(self.writer, change.segments, change.marks, sequences)

    # What the master works with

    def sequences(self) -> Sequences:
        return self.draft.sequences()

    def proteins(self) -> NDArray[np.void]:
        return self.draft.proteins()

    @property
    def first_new_sequence(self) -> int:
        return self.release.sequence_count

    @property
    def first_new_protein(self) -> int:
        return self.release.tables.rows["proteins"]

    @property
    def first_new_member(self) -> int:
        return self.release.member_count

    def add_members(self, rows: NDArray[np.void]) -> None:
        self._tables.append("members", rows)

    def add_segment(self, data: bytes) -> int:
        """Check what `build_segment` made, without unpacking it. Returns its number of pairs."""
        return self._pairs.add_segment(data)

    def next_merge(self, final: bool = False) -> Merge | None:
        """A merge that another process may do. A `final` one makes the marks void."""
        return self._pairs.next_merge(final)

    def finish_merge(self, merge: Merge, data: bytes) -> None:
        self._pairs.finish_merge(merge, data)

    @property
    def state(self) -> dict[str, Any]:
        return self.draft.manifest.state

    def checkpoint(self, state: dict[str, Any]) -> None:
        """Make what was added durable and visible, together with this JSON state."""
        # Through JSON, so that a run sees the very state that a resumed one would.
        self.save(replace(self.contents, change=self._written(json.loads(json.dumps(state)))))

    def _written(self, state: dict[str, Any]) -> Change:
        self._parts = self._parts + self._tables.finish()
        if len(self._parts) > _MOST_NEW_PARTS:
            self._parts = merged_parts(self.writer, self._parts)
        segments = self._pairs.stored()
        pairs = self.release.pair_count + sum(segment.rows for segment in segments)
        rows = self._tables.rows | {"pairs": pairs}
        manifest = replace(self._change.manifest, rows=rows, state=state)
        return Change(manifest, self._parts, segments, self._pairs.marks)

    def mark(self) -> Mark:
        """Names what has been added so far. It lasts once a checkpoint has followed."""
        return {"pairs": self._pairs.mark(), "members": self._tables.rows["members"]}

    def roll_back(self, mark: Mark) -> None:
        """Drop what was added after a mark. `draft` shows that at the next checkpoint."""
        self._pairs.roll_back(mark["pairs"])
        if mark["members"] < self._tables.rows["members"]:
            parts, stops = self._parts + self._tables.finish(), self._tables.rows
            self._tables, self._parts = TableWriter(self.writer, self.release.manifest.rows), []
            self._tables.copy(parts, stops | {"members": mark["members"]})

    def _draft_pairs(self, mark: Mark | None, new_only: bool = False) -> StoredPairs:
        since = self.release.manifest if new_only else None
        return self._snapshot.pairs(self.draft.manifest, since, mark["pairs"] if mark else None)

    def select_pairs(
        self,
        sequences: ArrayLike,
        among: ArrayLike | None = None,
        columns: Columns = None,
        mark: Mark | None = None,
    ) -> Iterator[Pairs]:
        """Of `draft`, up to a mark."""
        return self._draft_pairs(mark).select(sequences, among, columns)

    def packed_pairs(
        self, columns: Columns = None, mark: Mark | None = None, new_only: bool = False
    ) -> Iterator[bytes]:
        return self._draft_pairs(mark, new_only).packed(columns)

    # The end of a change

    def commit(self, **facts: Any) -> Release:
        """Publish the open change. `facts` are further fields of its manifest."""
        change, contents = self._written(self.state), self.contents
        snapshot = Snapshot(self.layout, replace(contents, change=change), self._snapshot)
        whole = Release(self.layout, self.settings, change.manifest, snapshot).sharing(self.draft)
        manifest = replace(
            change.manifest,
            state={},
            stages=self.state.get("stages", {}),
            created=now(),
            **PairTally.of_change(self.release, whole).manifest_fields(),
            **facts,
        )
        new = [replace(each, releases=(manifest.number,) * 2, mark=0) for each in change.segments]
        committed = replace(
            contents,
            parts=merged_parts(self.writer, contents.parts + change.parts),
            segments=merged_segments(self.writer, contents.segments + new),
            releases=[*contents.releases, self.writer.write_manifest(manifest)],
            change=None,
        )
        self.save(committed, manifest)
        self.rewind()
        return self.release.sharing(whole)
