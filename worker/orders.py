"""The tasks that a worker has been sent, and the blocks that they need. Free of sockets."""

from collections import OrderedDict
from collections.abc import Iterator
from dataclasses import dataclass, field

import structlog

from allkin.align.sequences import Sequences
from allkin.protocol.codec import ProtocolError
from allkin.protocol.messages import Align, Delivery, Fetch, Reference, Search
from allkin.protocol.tasks import Block

log = structlog.get_logger()

CACHED_RESIDUES = 256 << 20
CACHED_BLOCKS = 256
# A task can overtake the broadcast that it refers to, which travels on another connection.
BROADCAST_GRACE_SECONDS = 1.0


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


class Orders:
    """Tasks leave in the order they came, which tells the master which of them are running."""

    def __init__(self) -> None:
        self._waiting: dict[int, Order] = {}
        self._cache: OrderedDict[str, Sequences] = OrderedDict()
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
                self._cache.move_to_end(span.block)
                order.blocks[span.block] = self._cache[span.block]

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
        self._cache[name] = delivery.sequences
        held = sum(len(block.residues) for block in self._cache.values())
        while held > CACHED_RESIDUES or len(self._cache) > CACHED_BLOCKS:
            held -= len(self._cache.popitem(last=False)[1].residues)

    def fetches(self, now: float) -> Iterator[Fetch]:
        """Requests for the blocks that are neither here nor on their way."""
        for order in self._waiting.values():
            for span in order.missing:
                if span.block in self._asked:
                    continue
                if span.broadcast > self._last_broadcast:
                    if now - order.received < BROADCAST_GRACE_SECONDS:
                        continue
                    log.info("broadcast missed", number=span.broadcast)
                self._asked.add(span.block)
                yield Fetch(span.block)

    def next_ready(self) -> Order | None:
        order = next(iter(self._waiting.values()), None)
        if order is None or order.missing:
            return None
        return self._waiting.pop(order.message.ticket)
