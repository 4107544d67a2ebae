"""A graph whose rows are in a temporary file, for components that do not fit in memory."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np

from allkin.core.arrays import offsets_of, runs_up_to
from allkin.families.graph import EDGE, AnyGraph, Edges, Integers, Rows, enqueue_unseen
from allkin.families.row_file import RowFile
from allkin.protocol.calls import task_function

NEIGHBOUR = np.dtype([("node", "<i4"), ("weight", "<f4")])
_QUEUED_NODES = 1 << 16  # looked at in one step of a search


@dataclass(frozen=True, eq=False)
class StoredGraph(AnyGraph):
    file: RowFile
    room: int  # the edges in a band, unless it is one row

    def write(self, bands: Iterable[Rows]) -> None:
        """In place of these nodes' rows so far."""
        for rows in bands:
            items = np.empty(len(rows.weights), NEIGHBOUR)
            items["node"], items["weight"] = rows.neighbours, rows.weights
            self.file.write(rows.nodes, rows.offsets, items)

    def bands(self) -> Iterator[Rows]:
        for run in runs_up_to(self.degrees(), self.room):
            yield self.rows_of(np.arange(run.start, run.stop))

    def rows_of(self, nodes: Integers) -> Rows:
        offsets, items = self.file.read(nodes)
        return Rows(nodes, offsets, items["node"].copy(), items["weight"].copy())

    def degrees(self) -> Integers:
        return self.file.lengths

    def _breadth_first(self) -> tuple[Integers, Integers]:
        seen, queue = self.degrees() == 0, np.zeros(len(self.ids), np.int64)
        sizes, tail = [], 0
        while not seen.all():
            start = head = tail
            tail = enqueue_unseen(np.array([seen.argmin()], np.int32), seen, queue, tail)
            while head < tail:
                waiting = queue[head : min(tail, head + _QUEUED_NODES)]
                nodes = waiting[next(runs_up_to(self.degrees()[waiting], self.room))]
                head += len(nodes)
                tail = enqueue_unseen(self.rows_of(nodes).neighbours, seen, queue, tail)
            sizes.append(tail - start)
        return queue[:tail], np.array(sizes, np.int64)


@task_function
def sorted_rows(links: Edges, start: int, stop: int) -> Rows:
    """The rows of the nodes `start` to `stop - 1`. The links lead from `first` to `second`."""
    order = (links["first"].astype(np.int64) << 32 | links["second"]).argsort()
    offsets = offsets_of(np.bincount(links["first"] - start, minlength=stop - start))
    links = links.take(order)
    return Rows(np.arange(start, stop), offsets, links["second"].copy(), links["weight"].copy())


def links_of(first: np.ndarray, second: np.ndarray, weights: np.ndarray) -> Edges:
    links = np.empty(len(first), EDGE)
    links["first"], links["second"], links["weight"] = first, second, weights
    return links
