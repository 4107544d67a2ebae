"""An HTTP server that clients cannot stop by connecting and saying nothing.

uvicorn waits for ever for a connection's first request, and accepts connections until the process
has no descriptor left for its own files.
"""

import asyncio
import resource
import socket
import time

import uvicorn
from uvicorn.protocols.http.h11_impl import H11Protocol

from allkin.service.limits import HEADER_SECONDS, MOST_CONNECTIONS, STALL_SECONDS

_PAUSE_SECONDS = 0.05  # while no connection can be accepted


class _Connection(H11Protocol):
    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.idle_since = time.monotonic()

    def on_response_complete(self) -> None:
        self.idle_since = time.monotonic()
        super().on_response_complete()

    @property
    def idle(self) -> bool:
        """It is owed nothing, and the headers of its next request are not all there."""
        answered = self.cycle is None or self.cycle.response_complete
        return answered and not self.transport.get_write_buffer_size()


class Server(uvicorn.Server):
    def __init__(self, config: uvicorn.Config, listener: socket.socket) -> None:
        super().__init__(config)
        self._listener = listener
        descriptors = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
        unlimited = descriptors == resource.RLIM_INFINITY
        self._room = MOST_CONNECTIONS if unlimited else min(MOST_CONNECTIONS, descriptors // 2)
        listener.setblocking(False)
        # Connections inherit these. Without the first, each body waits 40 ms behind its headers.
        listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        if hasattr(socket, "TCP_USER_TIMEOUT"):  # drops a client that stops reading
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_USER_TIMEOUT, 1000 * STALL_SECONDS)

    async def startup(self, sockets: list[socket.socket] | None = None) -> None:
        await super().startup([])
        self._accepting = asyncio.create_task(self._accept())

    async def on_tick(self, counter: int) -> bool:
        if counter % 10 == 0:  # once a second
            for connection in self._idle():
                if time.monotonic() - connection.idle_since > HEADER_SECONDS:
                    connection.transport.close()
        return await super().on_tick(counter)

    async def shutdown(self, sockets: list[socket.socket] | None = None) -> None:
        self._accepting.cancel()
        await asyncio.wait([self._accepting])
        await super().shutdown([self._listener])

    def _idle(self) -> list[_Connection]:
        connections = self.server_state.connections
        return [each for each in connections if isinstance(each, _Connection) and each.idle]

    async def _accept(self) -> None:
        loop = asyncio.get_running_loop()
        while True:
            try:
                client, _ = await loop.sock_accept(self._listener)
                await self._make_room()
                await loop.connect_accepted_socket(
                    lambda: _Connection(self.config, self.server_state, {}), client
                )
            except OSError:  # the client has left, or the whole machine is out of descriptors
                await asyncio.sleep(_PAUSE_SECONDS)

    async def _make_room(self) -> None:
        """The connection that has been idle for longest gives way to a new one."""
        while len(self.server_state.connections) >= self._room:
            if idle := self._idle():
                min(idle, key=lambda connection: connection.idle_since).transport.close()
            await asyncio.sleep(0 if idle else _PAUSE_SECONDS)
