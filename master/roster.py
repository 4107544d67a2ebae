"""The master's records of its workers, of the tasks they hold and of the shards they own."""

from __future__ import annotations

from collections import deque
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import islice

from allkin.protocol.calls import Call

# Of what an average knew before each new task, this much remains.
_MEMORY = 0.9


@dataclass(eq=False)
class Ratio:
    """A quotient of two sums in which recent terms weigh most."""

    above: float = 0.0
    below: float = 0.0

    def add(self, above: float, below: float) -> None:
        self.above = _MEMORY * self.above + above
        self.below = _MEMORY * self.below + below

    @property
    def value(self) -> float:
        return self.above / self.below if self.below else 0.0


@dataclass(eq=False)
class Submission:
    """A task from its submission to its first result."""

    ticket: int
    call: Call
    holders: list[Session] = field(default_factory=list)
    # For each attempt that ended badly: the worker's name, and its error or None if it vanished.
    strikes: list[tuple[str, str | None]] = field(default_factory=list)


@dataclass(eq=False)
class Lease:
    submission: Submission
    started: float | None = None
    recalled: bool = False


@dataclass(eq=False)
class Session:
    """One session of a worker.

    A worker starts its tasks in the order leased and answers every one, so the first `threads`
    leases are the ones that are running.
    """

    route: bytes
    name: str
    threads: int = 0  # 0 until it is ready
    endpoint: str = ""  # where other workers reach it
    leases: dict[int, Lease] = field(default_factory=dict)
    backlog: deque[Submission] = field(default_factory=deque)  # for its shards, not yet leased
    speed: Ratio = field(default_factory=lambda: Ratio(1.0, 1.0))  # of a thread; 1 is average
    shards: int = 0
    done: int = 0
    silent_beats: int = 0

    @property
    def running(self) -> Iterable[Lease]:
        return islice(self.leases.values(), self.threads)

    def burden(self, more_shards: int = 0) -> float:
        return (self.shards + more_shards) / (self.threads * self.speed.value)


def describe(sessions: Iterable[Session], now: float) -> dict[str, object]:
    """The roster as `allkin status` shows it."""
    workers = []
    running = []
    for session in sessions:
        workers.append(
            {
                "name": session.name,
                "threads": session.threads,
                "tasks": len(session.leases),
                "done": session.done,
                "shards": session.shards,
                "speed": round(session.speed.value, 2),
            }
        )
        running += [
            (round(now - lease.started, 1), lease.submission.call.kind, session.name)
            for lease in session.running
            if lease.started is not None and not lease.recalled
        ]
    oldest = (
        dict(zip(("seconds", "kind", "worker"), max(running), strict=True)) if running else None
    )
    return {"workers": workers, "oldest_task": oldest}
