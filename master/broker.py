"""The master's end of the socket: messages become the scheduler's events, and back."""

import threading
import time
import weakref
from collections.abc import Callable
from functools import partial
from typing import Any

import structlog
import zmq

from allkin.master.failures import TaskFailedError
from allkin.master.holdings import Holdings
from allkin.master.roster import Session, describe
from allkin.master.scheduler import GiveUp, Scheduler, Send, TakeBack
from allkin.protocol import messages
from allkin.protocol.calls import Shared
from allkin.protocol.codec import VersionError, decode, encode
from allkin.protocol.errors import ProtocolError
from allkin.protocol.sockets import Mailbox, Pulse, send, waiting_messages
from allkin.protocol.values import Buffers, pack, size_of, unpack

log = structlog.get_logger()

SILENT_BEATS_UNTIL_LOST = 30
_BEATS_BETWEEN_WARNINGS = 60
_FAREWELL_MILLISECONDS = 1000
# A plan looks at every worker, so with many of them messages are left to gather between plans.
_PAUSE_SECONDS_PER_WORKER = 1e-4


class Broker:
    """It has a thread to itself, so heartbeats and leases go on while the master computes.

    Other threads put calls in `mailbox`, and leave the scheduler and the socket alone. `deliver`
    takes a ticket with its result or its error.
    """

    def __init__(
        self, server: zmq.Socket, settings: Shared, deliver: Callable[[int, Any], None]
    ) -> None:
        self.mailbox: Mailbox[Callable[[], None]] = Mailbox()
        self.scheduler = Scheduler()
        self.slots = 0  # those of workers that are still loading too
        self.least_memory = self.least_slot_memory = 0  # of any worker so far
        self.has_worker = threading.Event()  # some worker has been ready
        self.awaited = False  # somebody waits for that
        self.roster = describe([], 0)
        self._server, self._settings, self._deliver = server, settings, deliver
        self._holdings = Holdings()
        self._shared: weakref.WeakValueDictionary[str, Shared] = weakref.WeakValueDictionary()
        self._threads: dict[Session, int] = {}
        self._lonely_beats = 0
        self._open = True

    def serve(self) -> None:
        poller, pulse = zmq.Poller(), Pulse()
        poller.register(self._server, zmq.POLLIN)
        poller.register(self.mailbox.fileno(), zmq.POLLIN)
        try:
            while self._open:
                poller.poll(pulse.milliseconds_left)
                self._take_turn(pulse)
                if len(self._threads) > 8:
                    time.sleep(len(self._threads) * _PAUSE_SECONDS_PER_WORKER)
        finally:
            for session in self.scheduler.sessions.values():
                self._send(session, messages.Dismissal())
            self._server.close(_FAREWELL_MILLISECONDS)
            self.mailbox.close()

    def stop(self) -> None:
        self._open = False

    def _take_turn(self, pulse: Pulse) -> None:
        for call in self.mailbox.take():
            call()
        for route, *frames in waiting_messages(self._server, 256 + 4 * len(self._threads)):
            self._receive(bytes(route), frames)
        if pulse.beats():
            self._beat()
        self._carry_out()

    def _send(self, session: Session, message: messages.Message, value: Buffers = ()) -> bool:
        """If this fails, so will the next Ping."""
        frames = encode(message, value, in_process=session.name == messages.LOCAL_WORKER)
        return send(self._server, [session.route, *frames])

    def _receive(self, route: bytes, frames: Buffers) -> None:
        session = self.scheduler.sessions.get(route)
        try:
            message, value = decode(frames)
            if isinstance(message, messages.Hello):
                self._greet(route, message)
            elif session:
                session.silent_beats = 0
                self._handle(session, message, value)
        except ProtocolError as error:
            log.warning("message refused", reason=str(error))
            if isinstance(error, VersionError):
                self._refuse(route, str(error))
            if session:
                # It may have been an answer, which would be awaited for ever.
                self._lose(session, "it broke the protocol")

    def _refuse(self, route: bytes, reason: str) -> None:
        send(self._server, [route, *encode(messages.Dismissal(reason))])

    def _greet(self, route: bytes, hello: messages.Hello) -> None:
        if hello.release != messages.RELEASE:
            reason = (
                f"The master runs allkin {messages.RELEASE} and the worker {hello.release:.40}. "
                "Install the same allkin for the master and its workers."
            )
            self._refuse(route, reason)
            raise ProtocolError(reason)
        if not hello.name.isprintable():
            raise ProtocolError("A worker gave an impossible name.")
        session = self.scheduler.sessions.get(route)
        if session is None:
            session = self.scheduler.join(route, hello.name)
            session.endpoint = hello.endpoint
            self._threads[session] = hello.threads
            self.slots += hello.threads
            self.least_memory = min(self.least_memory or hello.memory, hello.memory)
            share = hello.memory // hello.threads
            self.least_slot_memory = min(self.least_slot_memory or share, share)
            self._send(session, messages.Welcome(self._settings.name))
            self._supply(session, self._settings)
        session.silent_beats = 0
        if hello.ready and not session.threads:
            session.threads = self._threads[session]
            self.roster = describe(self.scheduler.sessions.values(), time.monotonic())
            if session.name != messages.LOCAL_WORKER:
                log.info("worker joined", worker=session.name, threads=session.threads)
            self.has_worker.set()

    def _handle(self, session: Session, message: messages.Message, value: Buffers) -> None:
        match message:
            case messages.Result(ticket) if ticket in session.leases:
                self._collect(session, message, value)
            case messages.Result():
                log.debug("duplicate result ignored", worker=session.name)
            case messages.Failure(ticket, error) if ticket in session.leases:
                self._fail(session, ticket, error)
            case messages.Returned(ticket) if ticket in session.leases:
                self.scheduler.release(session, ticket)
            case messages.Fetch(block) if shared := self._shared.get(block):
                self._send(session, messages.Delivery(block), pack(shared.value))
            case messages.Goodbye():
                if session.name != messages.LOCAL_WORKER:
                    log.info("worker left", worker=session.name, tasks=len(session.leases))
                self._remove(session, blame=False)
            case _:
                log.debug("message ignored", worker=session.name, kind=type(message).__name__)

    def _collect(self, session: Session, message: messages.Result, value: Buffers) -> None:
        try:
            result = unpack(value)
            session.leases[message.ticket].submission.call.check(result)
        except ProtocolError as error:
            self._fail(session, message.ticket, str(error))
            return
        if self.scheduler.finish(session, message.ticket, message.seconds):
            self._deliver(message.ticket, result)
        else:
            log.debug("duplicate result ignored", worker=session.name)

    def _fail(self, session: Session, ticket: int, error: str) -> None:
        log.warning("task failed", worker=session.name, error=error)
        self.scheduler.fail(session, ticket, error)

    def _supply(self, session: Session, shared: Shared) -> None:
        block = shared.name
        if self._holdings.has(session, block):
            return
        if block not in self._holdings:
            self._shared[block] = shared
            weakref.finalize(shared, self.mailbox.put, partial(self._forget, block)).atexit = False
        value = pack(shared.value)
        message = self._holdings.supply(session, block, size_of(value))
        self._send(session, message, value if isinstance(message, messages.Delivery) else ())

    def _forget(self, block: str) -> None:
        self.scheduler.forget(block)
        for session in self._holdings.forget(block):
            self._send(session, messages.Forget(block))

    def _lose(self, session: Session, reason: str) -> None:
        log.warning("worker lost", worker=session.name, reason=reason, tasks=len(session.leases))
        self._remove(session, blame=True)

    def _remove(self, session: Session, *, blame: bool) -> None:
        self.slots -= self._threads.pop(session)
        self._holdings.leave(session)
        self.scheduler.leave(session, blame=blame)

    def _beat(self) -> None:
        for session in list(self.scheduler.sessions.values()):
            session.silent_beats += 1
            if not self._send(session, messages.Ping()):
                self._lose(session, "its connection closed")
            elif session.silent_beats > SILENT_BEATS_UNTIL_LOST:
                self._lose(session, "it fell silent")
        self.roster = describe(self.scheduler.sessions.values(), time.monotonic())
        lonely = not self.slots and (self.scheduler.submissions or self.awaited)
        self._lonely_beats = self._lonely_beats + 1 if lonely else 0
        if self._lonely_beats % _BEATS_BETWEEN_WARNINGS == 10:
            log.warning("waiting for workers")

    def _carry_out(self) -> None:
        for instruction in self.scheduler.plan(time.monotonic()):
            call, ticket = instruction.submission.call, instruction.submission.ticket
            match instruction:
                case Send(session, _, overdue):
                    if overdue:
                        log.debug("overdue task copied", kind=call.kind, worker=session.name)
                    needed = {shared.name: shared for shared in call.shared()}
                    for shared in needed.values():
                        self._supply(session, shared)
                    self._send(session, messages.Task(ticket, list(needed)), pack(call))
                case TakeBack(session, _):
                    self._send(session, messages.Recall(ticket))
                case GiveUp(submission):
                    strikes = submission.strikes
                    attempts = "; ".join(f"{who}: {why or 'lost'}" for who, why in strikes)
                    outcome = f"failed on {len(strikes)} attempts ({attempts})"
                    self._deliver(ticket, TaskFailedError(call, outcome))
