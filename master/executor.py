"""What the master's algorithms need from whatever runs their tasks."""

from collections.abc import Iterable, Iterator
from typing import Protocol

from allkin.align.pairs import AlignedPairs
from allkin.protocol.tasks import Block, Task


class Executor(Protocol):
    one_process: bool  # then idle slots share the work of a seed search

    @property
    def slots(self) -> int:
        """How many tasks can run at once now; at least 1."""

    def publish(self, batch: Block) -> None:
        """Broadcast a batch of new sequences, which the next tasks will refer to."""

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, AlignedPairs]]:
        """Yield each task once with its result, in any order. Tasks are drawn as slots free up."""
