"""The tasks that a worker has been sent, and the blocks that they need. Free of sockets."""

import threading
from dataclasses import dataclass

from allkin.protocol.calls import Call, Shared
from allkin.protocol.values import Buffers, unpack


class Block:
    """A Shared value, as packed and, once a task needs it, as unpacked."""

    def __init__(self, name: str) -> None:
        self.name = name
        self.packed: Buffers = ()  # until it arrives
        self._shared: Shared | None = None
        self._guard = threading.Lock()

    def shared(self, blocks: dict[str, "Block"]) -> Shared:
        """`blocks` has those that it refers to."""
        with self._guard:
            self._shared = self._shared or Shared(_unpack(self.packed, blocks), self.name)
            return self._shared


@dataclass(eq=False)
class Order:
    """A task with its blocks, which stay with it even if the master forgets them."""

    ticket: int
    packed: Buffers
    blocks: dict[str, Block]

    def call(self) -> Call:
        return _unpack(self.packed, self.blocks)


def _unpack(packed: Buffers, blocks: dict[str, Block]) -> Call:
    return unpack(packed, lambda name: blocks[name].shared(blocks))


class Orders:
    """Tasks leave in the order they came, which tells the master which of them are running."""

    def __init__(self) -> None:
        self.blocks: dict[str, Block] = {}
        self._waiting: dict[int, Order] = {}

    def block(self, name: str) -> Block:
        return self.blocks.setdefault(name, Block(name))

    def add(self, ticket: int, packed: Buffers, blocks: list[str]) -> None:
        self._waiting[ticket] = Order(ticket, packed, {name: self.block(name) for name in blocks})

    def recall(self, ticket: int) -> bool:
        """Drop a task if it is still waiting."""
        return self._waiting.pop(ticket, None) is not None

    def next_ready(self) -> Order | None:
        order = next(iter(self._waiting.values()), None)
        if order is None or not all(block.packed for block in order.blocks.values()):
            return None
        return self._waiting.pop(order.ticket)
