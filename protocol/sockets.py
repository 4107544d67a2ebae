"""ZeroMQ sockets with allkin's limits and keys, and the means to wait on them without polling."""

import socket
import time
from collections import deque
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from typing import Generic, TypeVar, cast

import structlog
import zmq
from zmq.auth.thread import ThreadAuthenticator

from allkin.protocol.address import Address
from allkin.protocol.connection import public_key
from allkin.protocol.limits import FRAME_BYTES
from allkin.protocol.messages import HEARTBEAT_SECONDS
from allkin.protocol.values import Buffers

log = structlog.get_logger()

Item = TypeVar("Item")

_QUEUED_FROM_WORKER = 32
_DOMAIN = "allkin"


def _open(context: zmq.Context, kind: int) -> zmq.Socket:
    # An interrupt here could leave a socket that the context does not know and waits for at its
    # end. Only the main thread is interrupted.
    with ThreadPoolExecutor(1) as elsewhere:
        opened = elsewhere.submit(context.socket, kind).result()
    opened.linger = 0
    opened.maxmsgsize = FRAME_BYTES + 64  # encryption adds a few bytes
    # Leases bound what a peer is sent, and a full queue would drop or block.
    opened.sndhwm = 0
    # Left alone, TCP takes a quarter of an hour to give up on a host that has vanished.
    opened.tcp_maxrt = 60_000
    opened.connect_timeout = 10_000
    opened.tcp_keepalive = 1
    opened.tcp_keepalive_idle = 60
    return opened


def server_socket(context: zmq.Context) -> zmq.Socket:
    """An unbound socket for workers to dial."""
    server = _open(context, zmq.ROUTER)
    server.router_mandatory = 1
    server.rcvhwm = _QUEUED_FROM_WORKER
    server.backlog = 1024  # all the jobs of an allocation dial at once
    return server


def client_socket(
    context: zmq.Context, endpoint: str, server_public_key: str, secret_key: str
) -> zmq.Socket:
    """An unconnected socket for this endpoint. The keys are empty inside one process."""
    client = _open(context, zmq.DEALER)
    if server_public_key:
        client.ipv6 = Address.parse(endpoint).needs_ipv6
        client.curve_serverkey = server_public_key.encode()
        client.curve_secretkey = secret_key.encode()
        client.curve_publickey = public_key(secret_key).encode()
    return client


class _KeyCheck:
    """Without it, CURVE would admit anybody who knows the server's public key."""

    def __init__(self, admitted: str) -> None:
        self._admitted = admitted.encode()

    def callback(self, domain: str, key: bytes) -> bool:
        if key != self._admitted:
            log.warning("unknown key refused")
        return key == self._admitted


@contextmanager
def admitting(server: zmq.Socket, secret_key: str, worker_secret_key: str) -> Iterator[None]:
    """Encrypt the socket, and admit only workers. Bind it inside the block."""
    authenticator = ThreadAuthenticator(server.context)
    authenticator.configure_curve_callback(_DOMAIN, _KeyCheck(public_key(worker_secret_key)))
    authenticator.start()
    try:
        server.curve_secretkey = secret_key.encode()
        server.curve_server = True
        server.zap_domain = _DOMAIN.encode()
        yield
    finally:
        authenticator.stop()


def bind(server: zmq.Socket, address: Address) -> int:
    """Returns the port."""
    host = address.numeric_host  # ZeroMQ binds numbers and interfaces but not host names
    server.ipv6 = ":" in host
    server.bind(Address(host, address.port).endpoint)
    return int(server.getsockopt_string(zmq.LAST_ENDPOINT).rpartition(":")[2])


def send(target: zmq.Socket, frames: Buffers) -> bool:
    """False if the peer has gone. Large frames are not copied, so their memory must stay as is."""
    with suppress(zmq.ZMQError):
        target.send_multipart(frames, zmq.NOBLOCK, copy=False)
        return True
    return False


def waiting_messages(source: zmq.Socket, most: int = 256) -> Iterator[list[memoryview]]:
    """What has arrived, up to a number that keeps a flood from starving other duties."""
    for _ in range(most):
        if not cast(int, source.get(zmq.EVENTS)) & int(zmq.POLLIN):
            return
        frames = [source.recv(copy=False)]
        while frames[-1].more:
            frames.append(source.recv(copy=False))
        yield [frame.buffer for frame in frames]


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
