"""The pairs that an open change has found so far."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from allkin.store.contents import StoredSegment
from allkin.store.damage import Damaged
from allkin.store.manifest import StoredFile
from allkin.store.merging import final_group, interim_group
from allkin.store.pages import ArrayFile
from allkin.store.segments import merge_segments
from allkin.store.writer import Writer

HELD_BYTES = 32 << 20  # of segments wait in memory, where they may be merged before they are filed
# Where nobody asks for merges, they are done here once this many are due.
PATIENCE = 2


@dataclass(eq=False)
class _Held:
    file: ArrayFile
    rows: int
    mark: int
    stored: StoredFile | None = None
    merging: bool = False


@dataclass(frozen=True, eq=False)
class Merge:
    """`merge_segments(parts)` is wanted, from any process."""

    parts: list[bytes]
    members: list[_Held]


class NewPairs:
    def __init__(
        self, writer: Writer, segments: Sequence[StoredSegment], marks: int, sequences: int
    ) -> None:
        self.marks = marks
        self._writer = writer
        self._sequences = sequences
        self._segments = [_Held(writer.open(s.file), s.rows, s.mark, s.file) for s in segments]
        self._held_bytes = 0

    def add_segment(self, data: bytes) -> int:
        return self._accept(self._checked(data), self.marks)

    def _checked(self, data: bytes) -> ArrayFile:
        file = ArrayFile(data)
        file.check()
        low, high = file.facts.get("ids", (-1, -1))
        if low < 0 or high >= self._sequences:
            raise Damaged(file.label, "names a sequence that the project does not have")
        return file

    def _accept(self, file: ArrayFile, mark: int) -> int:
        if rows := file.facts["rows"]:
            self._segments.append(_Held(file, rows, mark))
            self._held_bytes += file.size
            if self._held_bytes > HELD_BYTES:
                self._file()
        return rows

    def _file(self) -> None:
        for held in self._segments:
            if not held.stored:
                name = f"pairs-{held.file.digest}.bin"
                held.stored = self._writer.write_file(name, held.file.raw(0, held.file.size))
                held.file = self._writer.open(held.stored)
        self._held_bytes = 0

    def mark(self) -> int:
        self.marks += 1
        return self.marks

    def roll_back(self, mark: int) -> None:
        self._segments = [held for held in self._segments if held.mark < mark]

    def next_merge(self, final: bool, patience: int = 1) -> Merge | None:
        free = [held for held in self._segments if not held.merging]
        sizes, marks = [held.file.size for held in free], [held.mark for held in free]
        group = final_group(sizes) if final else interim_group(sizes, marks, patience)
        members = [free[position] for position in group]
        for held in members:
            held.file.check()  # here, where a fault can be traced to its file
            held.merging = True
        parts = [bytes(held.file.raw(0, held.file.size)) for held in members]
        return Merge(parts, members) if members else None

    def finish_merge(self, merge: Merge, data: bytes) -> None:
        """A merge that is repeated, or whose segments were rolled back, changes nothing."""
        others = [held for held in self._segments if held not in merge.members]
        if len(others) + len(merge.members) > len(self._segments):
            return
        file = self._checked(data)
        if file.facts["rows"] != sum(held.rows for held in merge.members):
            raise Damaged(file.label, "has other pairs than the segments that were merged")
        self._segments = others
        self._held_bytes -= sum(held.file.size for held in merge.members if not held.stored)
        self._accept(file, max(held.mark for held in merge.members))

    def stored(self) -> list[StoredSegment]:
        """Put everything on disk."""
        while merge := self.next_merge(False, PATIENCE):
            self.finish_merge(merge, merge_segments(merge.parts))
        self._file()
        return [StoredSegment(h.stored, h.rows, mark=h.mark) for h in self._segments if h.stored]
