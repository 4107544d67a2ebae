"""Running a task on an aligner, and putting its outcome into messages."""

import time
from collections.abc import Callable
from typing import Protocol

import numpy as np
import structlog
from numpy.typing import NDArray

from allkin.align.pairs import AlignedPairs, SeedOptions
from allkin.align.scoring import Scoring
from allkin.align.sequences import Sequences
from allkin.protocol.codec import encode
from allkin.protocol.messages import ROWS_IN_PIECE, Align, Failure, Result, Welcome
from allkin.worker.orders import Order

log = structlog.get_logger()


class Aligns(Protocol):
    """What a worker needs of `allkin.align.aligner.Aligner`."""

    def warm_up(self) -> None: ...

    def search(
        self, queries: Sequences, targets: Sequences | None, seed_options: SeedOptions
    ) -> AlignedPairs: ...

    def align(
        self, sequences: Sequences, first: NDArray[np.int32], second: NDArray[np.int32]
    ) -> AlignedPairs: ...


# Called as `factory(scoring, rule, exact=..., engine=..., threads=...)`.
AlignerFactory = Callable[..., Aligns]


def prepare(factory: AlignerFactory, welcome: Welcome, threads: int) -> Aligns:
    scoring = Scoring.from_bytes(welcome.scoring)
    aligner = factory(
        scoring, welcome.rule, exact=welcome.exact, engine=welcome.engine, threads=threads
    )
    aligner.warm_up()
    return aligner


def answer(aligner: Aligns, order: Order) -> list[bytes]:
    """The encoded pieces of the task's result, or its failure."""
    message, started = order.message, time.monotonic()
    try:
        if isinstance(message, Align):
            found = aligner.align(message.sequences, message.first, message.second)
        else:
            queries, *targets = map(order.sequences, message.spans)
            found = aligner.search(queries, targets[0] if targets else None, message.seed_options)
        seconds, rows = time.monotonic() - started, len(found.pairs)
        pieces = (
            (k, found.pairs[k : k + ROWS_IN_PIECE]) for k in range(0, rows or 1, ROWS_IN_PIECE)
        )
        return [
            encode(Result(message.ticket, offset, rows, pairs, found.work, seconds))
            for offset, pairs in pieces
        ]
    except Exception as error:
        log.exception("task failed")
        return [encode(Failure(message.ticket, f"{error!r:.1000}"))]
