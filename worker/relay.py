"""Passing blocks from worker to worker, so that the master encrypts each only once."""

import socket
import time
from collections.abc import Iterator
from contextlib import ExitStack, suppress
from typing import NamedTuple

import structlog
import zmq

from allkin.core.errors import AllkinError
from allkin.protocol import sockets
from allkin.protocol.address import Address
from allkin.protocol.codec import decode, encode
from allkin.protocol.connection import Connection, public_key
from allkin.protocol.messages import Delivery, Fetch, Referral
from allkin.protocol.values import Buffers
from allkin.worker.orders import Block

log = structlog.get_logger()

# After so many in a row, a firewall is taken to lie between the workers.
_MOST_FAILURES = 3
_REQUEST_SECONDS = 600  # for which another worker's request waits for its block


class _Download(NamedTuple):
    client: zmq.Socket
    deadline: float


class Relay:
    """One worker's sockets to the others. They use the workers' key on both sides."""

    def __init__(
        self, context: zmq.Context, connection: Connection, poller: zmq.Poller, stack: ExitStack
    ) -> None:
        self.endpoint = ""  # empty if it takes no part
        self._context, self._poller, self._key = context, poller, connection.worker_secret_key
        self._downloads: dict[str, _Download] = {}
        self._requests: list[tuple[bytes, str, float]] = []
        self._failures = 0
        self._server = stack.enter_context(sockets.server_socket(context))
        stack.callback(self.cancel_all)
        if self._key:
            stack.enter_context(sockets.admitting(self._server, self._key, self._key))
            with suppress(OSError, zmq.ZMQError):
                host = _host_towards(Address.parse(connection.tasks))
                self.endpoint = Address(host, sockets.bind(self._server, Address(host))).endpoint
                poller.register(self._server, zmq.POLLIN)

    def download(self, referral: Referral) -> bool:
        """False if there is no use in trying."""
        if self._failures >= _MOST_FAILURES:
            return False
        try:
            endpoint = Address.parse(referral.endpoint).endpoint
        except AllkinError:
            return False
        client = sockets.client_socket(self._context, endpoint, public_key(self._key), self._key)
        self._downloads[referral.block] = _Download(client, time.monotonic() + referral.seconds)
        self._poller.register(client, zmq.POLLIN)
        with suppress(zmq.ZMQError):
            client.connect(endpoint)
        sockets.send(client, encode(Fetch(referral.block)))
        return True

    def cancel(self, block: str) -> None:
        if download := self._downloads.pop(block, None):
            self._poller.unregister(download.client)
            download.client.close()

    def cancel_all(self) -> None:
        for block in list(self._downloads):
            self.cancel(block)

    def ended_downloads(self) -> Iterator[tuple[str, Buffers]]:
        """Each block's name with its content, or with nothing if it has not come in time."""
        for block, download in list(self._downloads.items()):
            packed: Buffers = ()
            for frames in sockets.waiting_messages(download.client, 1):
                with suppress(AllkinError):
                    packed = decode(frames)[1]
            if packed or time.monotonic() > download.deadline:
                self.cancel(block)
                self._failures = 0 if packed else self._failures + 1
                if not packed:
                    log.info("relay failed; asking the master")
                yield block, packed

    def answer_requests(self, blocks: dict[str, Block]) -> None:
        """A request may come before its block, and even before the master's word of it."""
        now = time.monotonic()
        for asker, *frames in sockets.waiting_messages(self._server):
            with suppress(AllkinError):
                if isinstance(request := decode(frames)[0], Fetch):
                    self._requests.append((bytes(asker), request.block, now + _REQUEST_SECONDS))
        requests, self._requests = self._requests, []
        for route, name, deadline in requests:
            if name in blocks and blocks[name].packed:
                sockets.send(self._server, [route, *encode(Delivery(name), blocks[name].packed)])
            elif now < deadline:
                self._requests.append((route, name, deadline))


def _host_towards(master: Address) -> str:
    """This machine's address on the network that leads to the master. Nothing is sent."""
    host = master.numeric_host
    with socket.socket(socket.AF_INET6 if ":" in host else socket.AF_INET, socket.SOCK_DGRAM) as s:
        s.connect((host, master.port))
        return s.getsockname()[0]
