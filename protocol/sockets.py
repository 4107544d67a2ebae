"""ZeroMQ sockets with allkin's limits and keys, and the means to wait on them without polling."""

import socket
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Generic, TypeVar, cast

import zmq

from allkin.protocol.connection import Connection, public_key
from allkin.protocol.limits import LIMIT_TO_MASTER, LIMIT_TO_WORKER
from allkin.protocol.messages import HEARTBEAT_SECONDS

Item = TypeVar("Item")

_QUEUED_BROADCASTS = 4
_QUEUED_FROM_WORKER = 32


def _open(context: zmq.Context, kind: int, limit: int) -> zmq.Socket:
    # An interrupt here could leave a socket that the context does not know and waits for at its
    # end. Only the main thread is interrupted.
    with ThreadPoolExecutor(1) as elsewhere:
        opened = elsewhere.submit(context.socket, kind).result()
    opened.linger = 0
    opened.maxmsgsize = limit
    # Leases bound what a peer is sent, and a full queue would drop or block.
    opened.sndhwm = 0
    # Left alone, TCP takes a quarter of an hour to give up on a host that has vanished.
    opened.tcp_maxrt = 60_000
    opened.connect_timeout = 10_000
    opened.tcp_keepalive = 1
    opened.tcp_keepalive_idle = 60
    return opened


def master_sockets(context: zmq.Context) -> tuple[zmq.Socket, zmq.Socket]:
    """The unbound sockets for tasks and for broadcasts."""
    tasks = _open(context, zmq.ROUTER, LIMIT_TO_MASTER)
    tasks.router_mandatory = 1
    tasks.rcvhwm = _QUEUED_FROM_WORKER
    broadcasts = _open(context, zmq.PUB, limit=4096)  # it hears only handshakes and subscriptions
    broadcasts.sndhwm = _QUEUED_BROADCASTS
    tasks.backlog = broadcasts.backlog = 1024  # all the jobs of an allocation dial at once
    return tasks, broadcasts


def worker_sockets(context: zmq.Context, connection: Connection) -> tuple[zmq.Socket, zmq.Socket]:
    """The unconnected sockets for tasks and for broadcasts."""
    tasks = _open(context, zmq.DEALER, LIMIT_TO_WORKER)
    broadcasts = _open(context, zmq.SUB, LIMIT_TO_WORKER)
    broadcasts.rcvhwm = _QUEUED_BROADCASTS
    broadcasts.subscribe(b"")
    if connection.master_public_key:
        for client in (tasks, broadcasts):
            client.ipv6 = "[" in connection.tasks
            client.curve_serverkey = connection.master_public_key.encode()
            client.curve_secretkey = connection.worker_secret_key.encode()
            client.curve_publickey = public_key(connection.worker_secret_key).encode()
    return tasks, broadcasts


def waiting_messages(source: zmq.Socket, most: int = 256) -> Iterator[list[zmq.Frame]]:
    """What has arrived, up to a number that keeps a flood from starving other duties."""
    for _ in range(most):
        if not cast(int, source.get(zmq.EVENTS)) & int(zmq.POLLIN):
            return
        frames = [source.recv(copy=False)]
        while frames[-1].more:
            frames.append(source.recv(copy=False))
        yield frames


class Mailbox(Generic[Item]):
    """A queue from any thread to one that sleeps in a ZeroMQ poll."""

    def __init__(self) -> None:
        self._items: deque[Item] = deque()
        self._bell, self._button = socket.socketpair()
        self._bell.setblocking(False)
        self._button.setblocking(False)

    def fileno(self) -> int:
        return self._bell.fileno()

    def put(self, item: Item) -> None:
        self._items.append(item)
        # The bell is already ringing, or the reader has gone.
        with suppress(OSError):
            self._button.send(b"\0")

    def take(self) -> Iterator[Item]:
        with suppress(BlockingIOError):
            self._bell.recv(4096)
        while self._items:
            yield self._items.popleft()

    def close(self) -> None:
        self._button.close()
        self._bell.close()


class Pulse:
    """The heartbeat's clock.

    Silence is counted in beats and not in seconds. A process that was itself suspended has then
    missed one beat, and does not take its peers for dead.
    """

    def __init__(self) -> None:
        self._next = time.monotonic()

    @property
    def milliseconds_left(self) -> int:
        return max(0, int((self._next - time.monotonic()) * 1000) + 1)

    def beats(self) -> bool:
        now = time.monotonic()
        if now < self._next:
            return False
        self._next = now + HEARTBEAT_SECONDS
        return True
