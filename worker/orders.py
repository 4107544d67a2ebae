"""The tasks that a worker has been sent, and the blocks that they need. Free of sockets."""

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

import structlog

from allkin.align.sequences import Sequences
from allkin.protocol.codec import ProtocolError
from allkin.protocol.messages import Align, Delivery, Fetch, Reference, Search
from allkin.protocol.tasks import Block

log = structlog.get_logger()

CACHED_RESIDUES = 256 << 20
CACHED_BLOCKS = 256
# Every batch is searched against every shard, so a block that so many left unused is stale.
BLOCK_LIFE_BROADCASTS = 3


@dataclass(eq=False)
class Order:
    """A task with the blocks gathered for it so far, which no eviction can take away."""

    message: Search | Align
    received: float
    blocks: dict[str, Sequences] = field(default_factory=dict)

    @property
    def missing(self) -> list[Reference]:
        spans = self.message.spans if isinstance(self.message, Search) else []
        return [span for span in spans if span.block not in self.blocks]

    def sequences(self, span: Reference) -> Sequences:
        block = self.blocks[span.block]
        if span.stop > len(block):
            raise ProtocolError("A span reaches past the end of its block.")
        return block.slice(span.start, span.stop)


class _Cached(NamedTuple):
    sequences: Sequences
    used: int  # how many broadcasts had been heard then


class Orders:
    """Tasks leave in the order they came, which tells the master which of them are running."""

    def __init__(self) -> None:
        self._waiting: dict[int, Order] = {}
        self._cache: OrderedDict[str, _Cached] = OrderedDict()  # the last used comes last
        self._broadcasts_heard = 0
        self._asked: set[str] = set()
        self._last_broadcast = 0

    def reset(self) -> None:
        """Start a new session. Blocks are named by content, so they stay good."""
        self._waiting.clear()
        self._asked.clear()
        self._last_broadcast = 0

    def add(self, message: Search | Align, now: float) -> None:
        order = self._waiting[message.ticket] = Order(message, now)
        for span in order.missing:
            if span.block in self._cache:
                order.blocks[span.block] = self._cache[span.block].sequences
                self._keep(span.block, order.blocks[span.block])

    def recall(self, ticket: int) -> bool:
        """Drop a task if it is still waiting."""
        return self._waiting.pop(ticket, None) is not None

    def store(self, delivery: Delivery) -> None:
        name = Block(delivery.sequences).name
        self._last_broadcast = max(self._last_broadcast, delivery.broadcast)
        self._asked.discard(name)
        for order in self._waiting.values():
            if any(span.block == name for span in order.missing):
                order.blocks[name] = delivery.sequences
        self._broadcasts_heard += delivery.broadcast > 0
        self._keep(name, delivery.sequences)
        held = sum(len(block.sequences.residues) for block in self._cache.values())
        for oldest, block in list(self._cache.items()):
            fresh = self._broadcasts_heard - block.used < BLOCK_LIFE_BROADCASTS
            if fresh and held <= CACHED_RESIDUES and len(self._cache) <= CACHED_BLOCKS:
                break
            held -= len(block.sequences.residues)
            del self._cache[oldest]

    def _keep(self, name: str, sequences: Sequences) -> None:
        self._cache[name] = _Cached(sequences, self._broadcasts_heard)
        self._cache.move_to_end(name)

    def fetches(self, now: float) -> Iterator[Fetch]:
        """Requests for the blocks that are neither here nor on their way."""
        for order in self._waiting.values():
            for span in order.missing:
                if span.block in self._asked:
                    continue
                if span.broadcast > self._last_broadcast:
                    if now - order.received < span.grace:
                        continue
                    log.info("broadcast missed", number=span.broadcast)
                self._asked.add(span.block)
                yield Fetch(span.block)

    def next_ready(self) -> Order | None:
        order = next(iter(self._waiting.values()), None)
        if order is None or order.missing:
            return None
        return self._waiting.pop(order.message.ticket)
