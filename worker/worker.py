"""A worker: one thread at the sockets, and others that run tasks."""

import threading
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from queue import SimpleQueue

import structlog
import zmq

from allkin.core.errors import AllkinError
from allkin.protocol import messages
from allkin.protocol.alignment import AlignerSettings
from allkin.protocol.codec import VersionError, decode, encode
from allkin.protocol.connection import Connection
from allkin.protocol.errors import ProtocolError
from allkin.protocol.host import Host
from allkin.protocol.sockets import Mailbox, Pulse, client_socket, send, waiting_messages
from allkin.protocol.values import Buffers, unpack
from allkin.worker.orders import Block, Order, Orders
from allkin.worker.relay import Relay
from allkin.worker.runner import answer

log = structlog.get_logger()

_FAREWELL_MILLISECONDS = 500


class Worker:
    """Serves one master. All its state belongs to the thread that calls `serve`."""

    def __init__(
        self, name: str, threads: int, memory: int, prepare: Callable[[AlignerSettings], Host]
    ) -> None:
        self.ready = threading.Event()  # it has told the master that it takes tasks
        self._name, self._threads, self._memory, self._prepare = name, threads, memory, prepare
        self._mailbox: Mailbox[Callable[[], None]] = Mailbox()
        self._chores: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._orders = Orders()  # a new one for each session
        self._settings = ""  # the block that `_host` is for, or is being prepared for
        self._wanted_settings = ""
        self._host: Host | None = None
        self._busy = 0
        self._silent_beats = 1  # 0 means that the master spoke since the last beat
        self._open = True

    def stop(self) -> None:
        """Make `serve` return, from any thread. Running tasks are abandoned."""
        self._open = False
        self._mailbox.put(lambda: None)

    def serve(
        self,
        context: zmq.Context,
        connection: Connection,
        gives_up: Callable[[int], bool] = lambda silent_beats: False,
    ) -> bool:
        """Work until dismissed or stopped (True), or until `gives_up` says so (False)."""
        poller, pulse = zmq.Poller(), Pulse()
        with ExitStack() as stack:
            stack.callback(self._mailbox.close)
            self._socket = client_socket(
                context,
                connection.tasks,
                connection.master_public_key,
                connection.worker_secret_key,
            )
            stack.callback(self._socket.close, _FAREWELL_MILLISECONDS)
            refusals = self._socket.get_monitor_socket(zmq.EVENT_HANDSHAKE_FAILED_AUTH)
            stack.enter_context(refusals)
            stack.callback(self._socket.disable_monitor)
            self._relay = Relay(context, connection, poller, stack)
            for source in (self._socket, refusals, self._mailbox.fileno()):
                poller.register(source, zmq.POLLIN)
            # Daemons, since a kernel cannot be interrupted and must not hold up the process's exit.
            for _ in range(self._threads):
                threading.Thread(target=self._do_chores, name="task", daemon=True).start()
                stack.callback(self._chores.put, None)
            self._socket.connect(connection.tasks)
            stack.callback(self._send, messages.Goodbye())
            while self._open:
                if pulse.beats():
                    if gives_up(self._silent_beats):
                        return False
                    self._silent_beats += 1
                    self._say_hello()
                if refusals in dict(poller.poll(pulse.milliseconds_left)):
                    raise AllkinError(
                        f"The master at {connection.tasks} refused this worker's key. "
                        "Copy its connection file again."
                    )
                self._take_turn()
            return True

    def _take_turn(self) -> None:
        for frames in waiting_messages(self._socket):
            self._receive(frames)
        for block, packed in self._relay.ended_downloads():
            if packed:
                self._orders.block(block).packed = packed
            else:
                self._send(messages.Fetch(block))
        self._relay.answer_requests(self._orders.blocks)
        for call in self._mailbox.take():
            call()
        self._start_tasks()

    def _do_chores(self) -> None:
        while chore := self._chores.get():
            chore()
            del chore  # or it would keep a task's blocks alive

    def _send(self, message: messages.Message, value: Buffers = ()) -> None:
        """With no connection there is no session, and the master expects nothing."""
        send(self._socket, encode(message, value, in_process=self._name == messages.LOCAL_WORKER))

    def _say_hello(self) -> None:
        ready, endpoint = self._host is not None, self._relay.endpoint
        self._send(
            messages.Hello(
                messages.RELEASE, self._name, self._threads, self._memory, ready, endpoint
            )
        )

    def _receive(self, frames: Buffers) -> None:
        try:
            message, value = decode(frames)
        except ProtocolError as error:
            if isinstance(error, VersionError) or self._name == messages.LOCAL_WORKER:
                raise
            # If it was a task, the master moves it to another worker once it is overdue.
            log.warning("message refused", reason=str(error))
            return
        self._silent_beats = 0
        match message:
            case messages.Welcome(settings):
                self._relay.cancel_all()
                self._orders, self._wanted_settings = Orders(), settings
                if settings != self._settings:
                    self._host, self._settings = None, ""
            case messages.Task(ticket, blocks):
                self._orders.add(ticket, value, blocks)
            case messages.Delivery(block):
                self._orders.block(block).packed = value
            case messages.Referral(block):
                self._orders.block(block)
                if not self._relay.download(message):
                    self._send(messages.Fetch(block))
            case messages.Forget(block):
                self._relay.cancel(block)
                self._orders.blocks.pop(block, None)
            case messages.Recall(ticket):
                if self._orders.recall(ticket):
                    self._send(messages.Returned(ticket))
            case messages.Dismissal(reason):
                if reason:
                    raise AllkinError(reason)
                self._open = False

    def _start_tasks(self) -> None:
        wanted = self._orders.blocks.get(self._wanted_settings)
        if wanted and wanted.packed and not self._settings:
            self._settings = wanted.name
            self._chores.put(partial(self._load, wanted))
        while self._host and self._busy < self._threads and (order := self._orders.next_ready()):
            self._busy += 1
            self._chores.put(partial(self._run, self._host, order, self._orders))

    def _load(self, settings: Block) -> None:
        outcome: Host | Exception
        try:
            outcome = self._prepare(unpack(settings.packed))
        except Exception as error:
            outcome = error
        self._mailbox.put(partial(self._loaded, settings.name, outcome))

    def _loaded(self, settings: str, outcome: Host | Exception) -> None:
        if isinstance(outcome, Exception):
            raise outcome
        if settings == self._settings:
            self._host = outcome
            self._say_hello()
            self.ready.set()

    def _run(self, host: Host, order: Order, session: Orders) -> None:
        self._mailbox.put(partial(self._finished, session, *answer(host, order)))

    def _finished(self, session: Orders, message: messages.Message, value: Buffers) -> None:
        self._busy -= 1
        if session is self._orders:
            self._send(message, value)
