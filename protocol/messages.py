"""Everything that a master and a worker say to each other.

A session is one connection. Within it messages arrive whole and in order, so nothing is
acknowledged; when it breaks, both sides forget it and the worker's next Hello starts another.
"""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Self

import numpy as np
from numpy.typing import NDArray

from allkin.align.pairs import DEFAULT_SEED_OPTIONS, PAIR, PairRule, SeedOptions
from allkin.align.sequences import Sequences
from allkin.protocol.limits import LIMIT_TO_MASTER
from allkin.protocol.tasks import PairTask

PROTOCOL_VERSION = 2
RELEASE = version("allkin")
HEARTBEAT_SECONDS = 1.0
LOCAL_WORKER = "local"  # the name of every worker in the master's own process
ROWS_IN_PIECE = LIMIT_TO_MASTER // 2 // PAIR.itemsize

Positions = NDArray[np.int32]
Pairs = NDArray[np.void]  # PAIR records


@dataclass(frozen=True)
class Hello:
    """A worker's heartbeat. The first of a session is answered with a Welcome."""

    release: str
    name: str
    threads: int
    ready: bool = True  # its kernels are loaded


@dataclass(frozen=True)
class Fetch:
    """Asks for a block that a leased task refers to."""

    block: str


@dataclass(frozen=True, eq=False)
class Result:
    """The rows from `offset` on of a task's `rows` pairs."""

    ticket: int
    offset: int
    rows: int
    pairs: Pairs
    work: dict[str, int]
    seconds: float


@dataclass(frozen=True)
class Failure:
    ticket: int
    error: str


@dataclass(frozen=True)
class Returned:
    """A recalled task was given up before it started."""

    ticket: int


@dataclass(frozen=True)
class Goodbye:
    """The worker was told to stop, so its tasks are not to blame."""


@dataclass(frozen=True)
class Welcome:
    """How to align. The worker drops the tasks of any earlier session."""

    scoring: bytes
    rule: PairRule
    exact: bool
    engine: str


@dataclass(frozen=True)
class Ping:
    """The master's heartbeat."""


@dataclass(frozen=True, eq=False)
class Delivery:
    """A block: the broadcast of this number, or with number 0 the answer to a Fetch."""

    broadcast: int
    sequences: Sequences


@dataclass(frozen=True)
class Reference:
    """A span of a block.

    A task can overtake a broadcast, which travels on another connection. If `broadcast` is not 0,
    the block was sent under that number, and is worth waiting for during `grace` seconds.
    """

    block: str
    start: int
    stop: int
    broadcast: int = 0
    grace: float = 0.0


@dataclass(frozen=True)
class Search:
    ticket: int
    spans: list[Reference]  # the queries, then the targets if there are any
    seed_options: SeedOptions = DEFAULT_SEED_OPTIONS


@dataclass(frozen=True, eq=False)
class Align:
    ticket: int
    sequences: Sequences
    first: Positions
    second: Positions

    @classmethod
    def of(cls, ticket: int, task: PairTask) -> Self:
        first, second = (np.asarray(side, "<i4") for side in (task.first, task.second))
        return cls(ticket, task.sequences, first, second)


@dataclass(frozen=True)
class Recall:
    """Somebody else has this task. It is answered with Returned unless it has started."""

    ticket: int


@dataclass(frozen=True)
class Dismissal:
    """The run is over or, if a reason is given, this worker is refused."""

    reason: str = ""


ToMaster = Hello | Fetch | Result | Failure | Returned | Goodbye
ToWorker = Welcome | Ping | Delivery | Search | Align | Recall | Dismissal
Message = ToMaster | ToWorker
