"""Preparing a process for tasks, and putting a task's outcome into a message."""

import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import structlog

from allkin.align.scoring import Scoring
from allkin.core.allocation import working_memory
from allkin.protocol.alignment import AlignerSettings
from allkin.protocol.host import Host
from allkin.protocol.messages import Failure, Result
from allkin.protocol.values import Buffers, pack
from allkin.worker.orders import Order

log = structlog.get_logger()

# Called as `allkin.align.aligner.Aligner` is.
AlignerFactory = Callable[..., Any]


class Capacity(NamedTuple):
    threads: int
    memory: int  # bytes, for the data of all threads
    scratch: Path

    @classmethod
    def of(cls, threads: int, memory_limit: int | None = None) -> "Capacity":
        """Of a process that only works for a master."""
        return cls(threads, working_memory(memory_limit, threads), Path(tempfile.gettempdir()))


def prepare(factory: AlignerFactory, capacity: Capacity, settings: AlignerSettings) -> Host:
    aligner = factory(
        Scoring.from_bytes(settings.scoring),
        settings.rule,
        exact=settings.exact,
        engine=settings.engine,
        threads=capacity.threads,
    )
    aligner.warm_up()
    return Host(*capacity, aligner)


def answer(host: Host, order: Order) -> tuple[Result | Failure, Buffers]:
    started = time.monotonic()
    try:
        value = pack(host.run(order.call()))
    except Exception as error:
        log.debug("task failed", exc_info=True)
        return Failure(order.ticket, f"{error!r:.1000}"), ()
    return Result(order.ticket, time.monotonic() - started), value
