"""What the work on families may use."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any

from allkin.protocol.calls import Call
from allkin.protocol.host import Host
from allkin.protocol.runner import Runner

_LEAST_REMOTE_ROOM = 16 << 20


@dataclass(frozen=True)
class Resources:
    """`memory` is in bytes. What does not fit goes to temporary files in `scratch`.

    With no `workers`, calls run here, one at a time, and share their work among the threads.
    """

    threads: int
    memory: int
    scratch: Path | None = None
    workers: Runner | None = None

    @property
    def room(self) -> int:
        """The bytes for one call. This process holds a part of each that is under way."""
        if not self.workers:
            return self.memory
        fitting = min(self.workers.slot_memory, self.memory // self.workers.slots)
        return max(fitting, _LEAST_REMOTE_ROOM)

    def map(self, calls: Iterable[Call]) -> Iterator[Any]:
        return self.workers.map(calls) if self.workers else map(self._host.run, calls)

    @cached_property
    def _host(self) -> Host:
        return Host(self.threads, self.memory, self.scratch)
