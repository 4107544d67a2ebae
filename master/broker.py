"""The master's end of the sockets: messages become the scheduler's events, and back."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import structlog
import zmq

from allkin.align.pairs import AlignedPairs
from allkin.master.results import Assembly, TaskFailedError
from allkin.master.roster import Session, Submission, describe
from allkin.master.scheduler import GiveUp, Scheduler, Send, TakeBack
from allkin.protocol import messages
from allkin.protocol.codec import ProtocolError, VersionError, decode, encode
from allkin.protocol.limits import MOST_THREADS
from allkin.protocol.sockets import Mailbox, Pulse, waiting_messages
from allkin.protocol.tasks import Block, PairTask, Span

log = structlog.get_logger()

SILENT_BEATS_UNTIL_LOST = 30
_BEATS_BETWEEN_WARNINGS = 60
_BYTES_A_SECOND = 100e6  # gigabit Ethernet
_FAREWELL_MILLISECONDS = 1000


class Broker:
    """It has a thread to itself, so heartbeats and leases go on while the master computes.

    Other threads put calls in `mailbox`, and leave the scheduler and the sockets alone.
    """

    def __init__(
        self,
        tasks: zmq.Socket,
        broadcasts: zmq.Socket,
        welcome: messages.Welcome,
        deliver: Callable[[int, AlignedPairs | Exception], None],
    ) -> None:
        self.mailbox: Mailbox[Callable[[], None]] = Mailbox()
        self.scheduler = Scheduler()
        self.slots = 0  # those of workers that are still loading too
        self.has_workers = threading.Event()  # some worker has been ready
        self.awaited = False  # somebody waits for that
        self.roster = describe([], 0)
        self._tasks, self._broadcasts = tasks, broadcasts
        self._welcome = encode(welcome)
        self._deliver = deliver
        # Where workers outnumber shards, many fetch the same one at once.
        self._delivery = lru_cache(maxsize=8)(
            lambda block: encode(messages.Delivery(0, block.sequences))
        )
        self._threads: dict[Session, int] = {}
        self._assemblies: dict[Session, Assembly] = {}  # a worker sends one result at a time
        self._broadcast_number = 0
        self._broadcast_name = ""
        self._grace = 0.0
        self._audience: set[Session] = set()  # who had joined at the last broadcast
        self._beats_without_workers = 0
        self._open = True

    def serve(self) -> None:
        poller, pulse = zmq.Poller(), Pulse()
        poller.register(self._tasks, zmq.POLLIN)
        poller.register(self.mailbox.fileno(), zmq.POLLIN)
        try:
            while self._open:
                ready = dict(poller.poll(pulse.milliseconds_left))
                if self.mailbox.fileno() in ready:
                    for call in self.mailbox.take():
                        call()
                for route, *body in waiting_messages(self._tasks) if self._tasks in ready else ():
                    self._receive(route.bytes, body)
                if pulse.beats():
                    self._beat()
                self._carry_out()
        finally:
            for session in self.scheduler.sessions.values():
                self._send(session.route, encode(messages.Dismissal()))
            self._tasks.close(_FAREWELL_MILLISECONDS)
            self._broadcasts.close()
            self.mailbox.close()

    def stop(self) -> None:
        self._open = False

    def broadcast(self, block: Block) -> None:
        self._delivery.cache_clear()
        self._broadcast_number += 1
        self._broadcast_name = block.name
        self._audience = set(self.scheduler.sessions.values())
        self._grace = 1 + len(block.sequences.residues) * len(self._audience) / _BYTES_A_SECOND
        delivery = messages.Delivery(self._broadcast_number, block.sequences)
        self._broadcasts.send(encode(delivery), copy=False)

    def _send(self, route: bytes, data: bytes) -> bool:
        with suppress(zmq.ZMQError):
            self._tasks.send(route, zmq.SNDMORE | zmq.NOBLOCK)
            self._tasks.send(data, zmq.NOBLOCK, copy=False)
            return True
        return False

    def _receive(self, route: bytes, body: list[zmq.Frame]) -> None:
        session = self.scheduler.sessions.get(route)
        try:
            if len(body) != 1:
                raise ProtocolError("A message has more than one frame.")
            message = decode(body[0].buffer)
            if isinstance(message, messages.Hello):
                self._greet(route, message)
            elif session:
                session.silent_beats = 0
                self._handle(session, message)
        except ProtocolError as error:
            log.warning("message refused", reason=str(error))
            if isinstance(error, VersionError):
                self._send(route, encode(messages.Dismissal(str(error))))
            if session:
                # It may have been an answer, which would be awaited for ever.
                self._lose(session, "it broke the protocol")

    def _greet(self, route: bytes, hello: messages.Hello) -> None:
        if hello.release != messages.RELEASE:
            reason = (
                f"The master runs allkin {messages.RELEASE} and the worker {hello.release:.40}. "
                "Install the same allkin for the master and its workers."
            )
            self._send(route, encode(messages.Dismissal(reason)))
            raise ProtocolError(reason)
        if not 1 <= hello.threads <= MOST_THREADS or not hello.name.isprintable():
            raise ProtocolError("A worker gave an impossible name or number of threads.")
        session = self.scheduler.sessions.get(route)
        if session is None:
            session = self.scheduler.join(route, hello.name)
            self._threads[session] = hello.threads
            self.slots += hello.threads
            self._send(route, self._welcome)
        session.silent_beats = 0
        if hello.ready and not session.threads:
            session.threads = self._threads[session]
            self.roster = describe(self.scheduler.sessions.values(), time.monotonic())
            if session.name != messages.LOCAL_WORKER:
                log.info("worker joined", worker=session.name, threads=session.threads)
            self.has_workers.set()

    def _handle(self, session: Session, message: messages.Message) -> None:
        match message:
            case messages.Result(ticket=ticket) if ticket in session.leases:
                self._collect(session, message)
            case messages.Result():
                log.debug("duplicate result ignored", worker=session.name)
            case messages.Failure(ticket, error) if ticket in session.leases:
                self._fail(session, ticket, error)
            case messages.Returned(ticket) if ticket in session.leases:
                self.scheduler.release(session, ticket)
            case messages.Fetch(name):
                self._supply(session, name)
            case messages.Goodbye():
                if session.name != messages.LOCAL_WORKER:
                    log.info("worker left", worker=session.name, tasks=len(session.leases))
                self._remove(session, blame=False)
            case _:
                log.debug("message ignored", worker=session.name, kind=type(message).__name__)

    def _collect(self, session: Session, piece: messages.Result) -> None:
        task = session.leases[piece.ticket].submission.task
        assembly = self._assemblies.pop(session, None) or Assembly(task)
        try:
            found = assembly.add(piece)
        except ProtocolError as error:
            self._fail(session, piece.ticket, str(error))
            return
        if found is None:
            self._assemblies[session] = assembly
        elif self.scheduler.finish(session, piece.ticket, piece.seconds):
            self._deliver(piece.ticket, found)
        else:
            log.debug("duplicate result ignored", worker=session.name)

    def _fail(self, session: Session, ticket: int, error: str) -> None:
        log.warning("task failed", worker=session.name, error=error)
        self.scheduler.fail(session, ticket, error)

    def _supply(self, session: Session, name: str) -> None:
        for lease in session.leases.values():
            for span in _spans(lease.submission):
                if span.block.name == name:
                    self._send(session.route, self._delivery(span.block))
                    return

    def _lose(self, session: Session, reason: str) -> None:
        log.warning("worker lost", worker=session.name, reason=reason, tasks=len(session.leases))
        self._remove(session, blame=True)

    def _remove(self, session: Session, *, blame: bool) -> None:
        self.slots -= self._threads.pop(session)
        self._assemblies.pop(session, None)
        self.scheduler.leave(session, blame=blame)

    def _beat(self) -> None:
        ping = encode(messages.Ping())
        for session in list(self.scheduler.sessions.values()):
            session.silent_beats += 1
            if not self._send(session.route, ping):
                self._lose(session, "its connection closed")
            elif session.silent_beats > SILENT_BEATS_UNTIL_LOST:
                self._lose(session, "it fell silent")
        self.roster = describe(self.scheduler.sessions.values(), time.monotonic())
        no_workers = not self.slots and (self.scheduler.submissions or self.awaited)
        self._beats_without_workers = self._beats_without_workers + 1 if no_workers else 0
        if self._beats_without_workers % _BEATS_BETWEEN_WARNINGS == 10:
            log.warning("waiting for workers")

    def _carry_out(self) -> None:
        for instruction in self.scheduler.plan(time.monotonic()):
            match instruction:
                case Send(session, submission, overdue):
                    if overdue:
                        log.debug("overdue task copied", kind=submission.kind, worker=session.name)
                    # If this fails, so will the next Ping.
                    self._send(session.route, encode(self._order(session, submission)))
                case TakeBack(session, submission):
                    self._send(session.route, encode(messages.Recall(submission.ticket)))
                case GiveUp(submission):
                    attempts = "; ".join(
                        f"{who}: {why or 'lost'}" for who, why in submission.strikes
                    )
                    outcome = f"failed on {len(submission.strikes)} attempts ({attempts})"
                    self._deliver(submission.ticket, TaskFailedError(submission.task, outcome))

    def _order(self, session: Session, submission: Submission) -> messages.Search | messages.Align:
        if isinstance(submission.task, PairTask):
            return messages.Align.of(submission.ticket, submission.task)
        spans = [self._refer(session, span) for span in _spans(submission)]
        return messages.Search(submission.ticket, spans, submission.task.seed_options)

    def _refer(self, session: Session, span: Span) -> messages.Reference:
        place = span.block.name, span.start, span.stop
        if session in self._audience and span.block.name == self._broadcast_name:
            return messages.Reference(*place, self._broadcast_number, self._grace)
        return messages.Reference(*place)


def _spans(submission: Submission) -> list[Span]:
    task = submission.task
    return [] if isinstance(task, PairTask) else [s for s in (task.queries, task.targets) if s]
