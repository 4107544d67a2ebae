"""A worker: one thread at the sockets, and others that align."""

import threading
import time
from collections.abc import Callable, Iterable
from contextlib import suppress
from functools import partial
from queue import SimpleQueue

import structlog
import zmq

from allkin.core.errors import AllkinError
from allkin.protocol import messages
from allkin.protocol.codec import ProtocolError, VersionError, decode, encode
from allkin.protocol.connection import Connection
from allkin.protocol.sockets import Mailbox, Pulse, waiting_messages, worker_sockets
from allkin.worker.orders import Order, Orders
from allkin.worker.runner import AlignerFactory, Aligns, answer, prepare

log = structlog.get_logger()

_FAREWELL_MILLISECONDS = 500


class Worker:
    """Serves one master. All its state belongs to the thread that calls `serve`."""

    def __init__(self, name: str, threads: int, factory: AlignerFactory) -> None:
        self.ready = threading.Event()  # it has told the master that it takes tasks
        self._name, self._threads, self._factory = name, threads, factory
        self._mailbox: Mailbox[Callable[[], None]] = Mailbox()
        self._chores: SimpleQueue[Callable[[], None] | None] = SimpleQueue()
        self._orders = Orders()
        self._welcome: messages.Welcome | None = None
        self._aligner: Aligns | None = None
        self._session = 0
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
        self._socket, broadcasts = worker_sockets(context, connection)
        refusals = self._socket.get_monitor_socket(zmq.EVENT_HANDSHAKE_FAILED_AUTH)
        poller, pulse = zmq.Poller(), Pulse()
        for source in (self._socket, broadcasts, refusals, self._mailbox.fileno()):
            poller.register(source, zmq.POLLIN)
        # Daemons, since a kernel cannot be interrupted and must not hold up the process's exit.
        for _ in range(self._threads):
            threading.Thread(target=self._do_chores, name="aligner", daemon=True).start()
        try:
            broadcasts.connect(connection.broadcasts)
            self._socket.connect(connection.tasks)
            while self._open:
                if pulse.beats():
                    if gives_up(self._silent_beats):
                        return False
                    self._silent_beats += 1
                    self._say_hello()
                ready = dict(poller.poll(pulse.milliseconds_left))
                if refusals in ready:
                    raise AllkinError(
                        f"The master at {connection.tasks} refused this worker's key. "
                        "Copy its connection file again."
                    )
                for source in (broadcasts, self._socket):
                    for frames in waiting_messages(source) if source in ready else ():
                        self._receive(frames[0])
                for call in self._mailbox.take():
                    call()
                self._start_tasks()
            return True
        finally:
            self._send([encode(messages.Goodbye())])
            self._socket.disable_monitor()
            self._socket.close(_FAREWELL_MILLISECONDS)
            broadcasts.close()
            refusals.close()
            self._mailbox.close()
            for _ in range(self._threads):
                self._chores.put(None)

    def _do_chores(self) -> None:
        while chore := self._chores.get():
            chore()
            del chore  # or it would keep a task's blocks alive

    def _send(self, encoded: Iterable[bytes]) -> None:
        # With no connection there is no session, and the master expects nothing.
        with suppress(zmq.Again):
            for data in encoded:
                self._socket.send(data, zmq.NOBLOCK, copy=False)

    def _say_hello(self) -> None:
        ready = self._aligner is not None
        self._send([encode(messages.Hello(messages.RELEASE, self._name, self._threads, ready))])

    def _receive(self, frame: zmq.Frame) -> None:
        try:
            message = decode(frame.buffer)
        except ProtocolError as error:
            if isinstance(error, VersionError) or self._name == messages.LOCAL_WORKER:
                raise
            # If it was a task, the master moves it to another worker once it is overdue.
            log.warning("message refused", reason=str(error))
            return
        self._silent_beats = 0
        match message:
            case messages.Welcome():
                self._begin_session(message)
            case messages.Search() | messages.Align():
                self._orders.add(message, time.monotonic())
            case messages.Delivery():
                self._orders.store(message)
            case messages.Recall(ticket):
                if self._orders.recall(ticket):
                    self._send([encode(messages.Returned(ticket))])
            case messages.Dismissal(reason):
                if reason:
                    raise AllkinError(reason)
                self._open = False

    def _begin_session(self, welcome: messages.Welcome) -> None:
        self._session += 1
        self._orders.reset()
        if welcome != self._welcome:
            self._welcome, self._aligner = welcome, None
            self._chores.put(partial(self._prepare, welcome))

    def _prepare(self, welcome: messages.Welcome) -> None:
        outcome: Aligns | Exception
        try:
            outcome = prepare(self._factory, welcome, self._threads)
        except Exception as error:
            outcome = error
        self._mailbox.put(partial(self._prepared, welcome, outcome))

    def _prepared(self, welcome: messages.Welcome, outcome: Aligns | Exception) -> None:
        if isinstance(outcome, Exception):
            raise outcome
        if welcome is self._welcome:
            self._aligner = outcome
            self._say_hello()
            self.ready.set()

    def _start_tasks(self) -> None:
        self._send(map(encode, list(self._orders.fetches(time.monotonic()))))
        while self._aligner and self._busy < self._threads and (order := self._orders.next_ready()):
            self._busy += 1
            self._chores.put(partial(self._run, self._aligner, order, self._session))

    def _run(self, aligner: Aligns, order: Order, session: int) -> None:
        self._mailbox.put(partial(self._finished, answer(aligner, order), session))

    def _finished(self, encoded: list[bytes], session: int) -> None:
        self._busy -= 1
        if session == self._session:
            self._send(encoded)
