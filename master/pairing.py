"""The stages that test listed pairs: those inside a cluster, and those that share a homolog.

Workers list the pairs. The master hands them the stored pages as they are, and cuts the rows, which
are sequences, into tasks.
"""

from collections.abc import Iterable, Iterator
from itertools import chain, pairwise
from pathlib import Path
from tempfile import TemporaryFile
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.core.arrays import offsets_of, take
from allkin.core.scratch import large_array
from allkin.families import best_homologs
from allkin.master.stage import Stage
from allkin.master.tasks import AlignmentTask, digest_of
from allkin.protocol import alignment
from allkin.protocol.calls import HOST, Call, Shared

# A task holds a share of the cells that are left, within these bounds.
TASKS_PER_SLOT = 3
QUICK_CELLS = 1.5e10, 1e11
EXACT_CELLS = 1e8, 4e9
# At most: a pair counts as 100,000 cells or more, and takes 300 bytes on its way to a segment.
BYTES_PER_CELL = 0.003

_ENDS = ("first", "second")


class Pairing:
    """Plans from the project as it stood when each stage began, also after a restart."""

    def __init__(self, stage: Stage) -> None:
        project = self._project = stage.project
        self._alive = project.draft.copy_counts > 0
        self._new = stage.sequences.value.ids >= project.first_new_sequence
        self._joined = self._new.copy()  # the sequences that have joined a cluster
        self._members = Shared(self._memberships())

    def _memberships(self) -> alignment.Memberships:
        """Of the clusters that the change concerns."""
        draft, first_new = self._project.draft, self._project.first_new_member
        scan, touched = draft.scan_members, None
        if first_new:
            for rows in scan(first_new):
                self._joined[rows["sequence"]] = True
            touched = np.unique(
                np.concatenate([x["cluster"][self._joined[x["sequence"]]] for x in scan()])
            )
        table = large_array(3 * draft.member_count, np.int32, self._project.scratch).reshape(3, -1)
        ranges = table[2].view(np.uint16).reshape(-1, 2)
        counts = [0]
        for span in ((0, first_new), (first_new, None)):
            count = counts[-1]
            for rows in scan(*span):
                if touched is not None:
                    rows = take(rows, np.isin(rows["cluster"], touched, kind="table"))
                part = slice(count, count + len(rows))
                table[0, part], table[1, part] = rows["cluster"], rows["sequence"]
                ranges[part, 0], ranges[part, 1] = rows["start"], rows["end"]
                count += len(rows)
            counts.append(count)
        return alignment.Memberships(table[0, :count], table[1, :count], ranges[:count], counts[1])

    def inside_clusters(self, stage: Stage) -> None:
        """Test the pairs that have come to meet in a cluster, and each new sequence with itself."""
        joined, first_new = self._joined, self._project.first_new_sequence
        self._test(stage, alignment.INSIDE_CLUSTERS, joined, np.flatnonzero(joined), first_new)

    def through_homologs(self, stage: Stage) -> None:
        """Test each new sequence with the homologs of its best homologs, and the reverse."""
        project, columns = self._project, best_homologs.COLUMNS
        earlier = best_homologs.stored_table(project.release)
        best = best_homologs.best_homologs(
            earlier,
            self._alive,
            project.packed_pairs(columns, stage.mark, new_only=earlier is not None),
            lambda sequences: project.select_pairs(sequences, None, columns, stage.mark),
            stage.runner,
        )["sequence"].copy()
        self._test(stage, alignment.THROUGH_HOMOLOGS, self._new, best[self._new].ravel(), best)

    def _known_pairs(self, stage: Stage, wanted: NDArray[np.integer]) -> list[NDArray[Any]]:
        """All of this change, and the older ones of these sequences."""
        project = self._project
        old = np.unique(wanted[(wanted >= 0) & (wanted < project.first_new_sequence)])
        older = project.release.select_pairs(old, columns=_ENDS) if len(old) else ()
        packed = project.packed_pairs(_ENDS, stage.mark, new_only=True)
        chunks = chain(older, (np.frombuffer(piece, np.uint8) for piece in packed))
        return _mapped(chunks, project.scratch)

    def _test(
        self,
        stage: Stage,
        function: str,
        is_row: NDArray[np.bool_],
        wanted: NDArray[np.integer],
        detail: Any,
    ) -> None:
        # A pair goes to its longer sequence, whose profile then serves all of its partners.
        sequences, runner = stage.sequences, stage.runner
        rows = sequences.value.ids[is_row & self._alive]
        rows = rows[sequences.value.lengths[rows].argsort(kind="stable")]
        known = self._known_pairs(stage, wanted)
        candidates = Shared(
            Call(function, HOST, sequences, self._alive, self._members, rows, known, detail)
        )
        cuts = np.linspace(0, len(rows), runner.slots + 1, dtype=np.int64).tolist()
        counts = (Call(alignment.COUNT_CELLS, candidates, *run) for run in pairwise(cuts))
        cells = np.concatenate(list(runner.map(counts)))
        totals = offsets_of(cells)

        least, most = QUICK_CELLS if self._project.settings.method == "fast" else EXACT_CELLS
        most = max(min(most, runner.slot_memory / BYTES_PER_CELL), least)
        sizes = stage.notes.setdefault("sizes", [least, most, TASKS_PER_SLOT * runner.slots])

        def plan() -> Iterator[AlignmentTask]:
            for start, stop in _shrinking_runs(totals, *sizes):
                cost = int(totals[stop] - totals[start])
                arguments = HOST, sequences, candidates, start, stop, cost
                task = AlignmentTask(alignment.PAIR_ROWS, *arguments, cost=cost)
                task.sequences = rows[start:stop]
                task.digest = digest_of(task.sequences, cells[start:stop])
                yield task

        stage.run_resumably(plan)


def _mapped(arrays: Iterable[NDArray[Any]], folder: Path) -> list[NDArray[Any]]:
    """The same arrays in a temporary file, whose pages the system can take back."""
    with TemporaryFile(dir=folder) as file:
        places = [
            (array.dtype, len(array), file.tell(), file.write(array.data)) for array in arrays
        ]
        file.flush()
        data = np.memmap(file, mode="r") if file.tell() else b""
    return [np.frombuffer(data, *place[:3]) for place in places]


def _shrinking_runs(
    totals: NDArray[np.int64], least: float, most: float, tasks: int
) -> Iterator[tuple[int, int]]:
    """Few and large at first, for the master's sake, and small when slots might wait."""
    start = 0
    while left := totals[-1] - totals[start]:
        size = min(max(left // tasks, int(least)), int(most), left)
        stop = int(totals.searchsorted(totals[start] + size))
        yield start, stop
        start = stop
