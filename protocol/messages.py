"""Everything that a master and its workers say to each other.

A session is one connection. Within it messages arrive whole and in order, so nothing is
acknowledged; when it breaks, both sides forget it and the worker's next Hello starts another.

A Task, a Delivery and a Result are followed by a packed value. A block is a packed Shared value.
"""

from dataclasses import dataclass
from importlib.metadata import version
from typing import Annotated

from msgspec import Meta

from allkin.protocol.limits import MOST_THREADS

PROTOCOL_VERSION = 3
RELEASE = version("allkin")
HEARTBEAT_SECONDS = 1.0
LOCAL_WORKER = "local"  # the name of every worker in the master's own process

Seconds = Annotated[float, Meta(ge=0, le=1e9)]


@dataclass(frozen=True)
class Hello:
    """A worker's heartbeat. The first of a session is answered with a Welcome."""

    release: str
    name: str
    threads: Annotated[int, Meta(ge=1, le=MOST_THREADS)]
    memory: Annotated[int, Meta(ge=1)]  # bytes, for the data of all its threads
    ready: bool = True  # its kernels are loaded
    endpoint: str = ""  # where other workers can fetch its blocks


@dataclass(frozen=True)
class Fetch:
    """Asks a worker for a block, or the master if that worker did not deliver."""

    block: str


@dataclass(frozen=True)
class Result:
    ticket: int
    seconds: Seconds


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
    """The worker drops the tasks and blocks of any earlier session."""

    settings: str  # the block that says how to align


@dataclass(frozen=True)
class Ping:
    """The master's heartbeat."""


@dataclass(frozen=True)
class Delivery:
    block: str


@dataclass(frozen=True)
class Referral:
    """The worker at `endpoint` has this block, or will within `seconds`."""

    block: str
    endpoint: str
    seconds: Seconds


@dataclass(frozen=True)
class Forget:
    block: str


@dataclass(frozen=True)
class Task:
    """A Call. Each of its blocks was delivered or referred to before."""

    ticket: int
    blocks: list[str]


@dataclass(frozen=True)
class Recall:
    """Somebody else has this task. It is answered with Returned unless it has started."""

    ticket: int


@dataclass(frozen=True)
class Dismissal:
    """The run is over or, if a reason is given, this worker is refused."""

    reason: str = ""


ToMaster = Hello | Fetch | Result | Failure | Returned | Goodbye
ToWorker = Welcome | Ping | Delivery | Referral | Forget | Task | Recall | Dismissal
Message = ToMaster | ToWorker
