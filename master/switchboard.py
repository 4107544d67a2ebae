"""The master's end of the sockets: messages become the scheduler's events, and back."""

import threading
import time
from collections.abc import Callable
from contextlib import suppress
from functools import lru_cache

import structlog
import zmq

from allkin.align.pairs import Found
from allkin.master.results import Assembly, TaskFailedError
from allkin.master.roster import Job, Member, describe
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


class Switchboard:
    """It has a thread to itself, so heartbeats and leases go on while the master computes.

    Other threads put calls in `mailbox`, and leave the scheduler and the sockets alone.
    """

    def __init__(
        self,
        tasks: zmq.Socket,
        broadcasts: zmq.Socket,
        welcome: messages.Welcome,
        deliver: Callable[[int, Found | Exception], None],
    ) -> None:
        self.mailbox: Mailbox[Callable[[], None]] = Mailbox()
        self.scheduler = Scheduler()
        self.slots = 0  # those of workers that are still loading too
        self.staffed = threading.Event()  # some worker has been ready
        self.awaited = False  # somebody waits for that
        self.roster = describe([], 0)
        self._tasks, self._broadcasts = tasks, broadcasts
        self._welcome = encode(welcome)
        self._deliver = deliver
        # Where workers outnumber shards, many fetch the same one at once.
        self._delivery = lru_cache(maxsize=8)(
            lambda block: encode(messages.Delivery(0, block.sequences))
        )
        self._threads: dict[Member, int] = {}
        self._assemblies: dict[Member, Assembly] = {}  # a worker sends one result at a time
        self._broadcast_number = 0
        self._broadcast_name = ""
        self._grace = 0.0
        self._audience: set[Member] = set()  # who had joined at the last broadcast
        self._unstaffed_beats = 0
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
            for member in self.scheduler.members.values():
                self._send(member.route, encode(messages.Dismissal()))
            self._tasks.close(_FAREWELL_MILLISECONDS)
            self._broadcasts.close()
            self.mailbox.close()

    def stop(self) -> None:
        self._open = False

    def broadcast(self, block: Block) -> None:
        self._delivery.cache_clear()
        self._broadcast_number += 1
        self._broadcast_name = block.name
        self._audience = set(self.scheduler.members.values())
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
        member = self.scheduler.members.get(route)
        try:
            if len(body) != 1:
                raise ProtocolError("A message has more than one frame.")
            message = decode(body[0].buffer)
            if isinstance(message, messages.Hello):
                self._greet(route, message)
            elif member:
                member.silent_beats = 0
                self._handle(member, message)
        except ProtocolError as error:
            log.warning("message refused", reason=str(error))
            if isinstance(error, VersionError):
                self._send(route, encode(messages.Dismissal(str(error))))
            if member:
                # It may have been an answer, which would be awaited for ever.
                self._lose(member, "it broke the protocol")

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
        member = self.scheduler.members.get(route)
        if member is None:
            member = self.scheduler.join(route, hello.name)
            self._threads[member] = hello.threads
            self.slots += hello.threads
            self._send(route, self._welcome)
        member.silent_beats = 0
        if hello.ready and not member.threads:
            member.threads = self._threads[member]
            self.roster = describe(self.scheduler.members.values(), time.monotonic())
            if member.name != messages.LOCAL_WORKER:
                log.info("worker joined", worker=member.name, threads=member.threads)
            self.staffed.set()

    def _handle(self, member: Member, message: messages.Message) -> None:
        match message:
            case messages.Result(ticket=ticket) if ticket in member.leases:
                self._collect(member, message)
            case messages.Result():
                log.debug("duplicate result ignored", worker=member.name)
            case messages.Failure(ticket, error) if ticket in member.leases:
                self._fail(member, ticket, error)
            case messages.Returned(ticket) if ticket in member.leases:
                self.scheduler.release(member, ticket)
            case messages.Fetch(name):
                self._supply(member, name)
            case messages.Goodbye():
                if member.name != messages.LOCAL_WORKER:
                    log.info("worker left", worker=member.name, tasks=len(member.leases))
                self._remove(member, blame=False)
            case _:
                log.debug("message ignored", worker=member.name, kind=type(message).__name__)

    def _collect(self, member: Member, piece: messages.Result) -> None:
        task = member.leases[piece.ticket].job.task
        assembly = self._assemblies.pop(member, None) or Assembly(task)
        try:
            found = assembly.add(piece)
        except ProtocolError as error:
            self._fail(member, piece.ticket, str(error))
            return
        if found is None:
            self._assemblies[member] = assembly
        elif self.scheduler.finish(member, piece.ticket, piece.seconds):
            self._deliver(piece.ticket, found)
        else:
            log.debug("duplicate result ignored", worker=member.name)

    def _fail(self, member: Member, ticket: int, error: str) -> None:
        log.warning("task failed", worker=member.name, error=error)
        self.scheduler.fail(member, ticket, error)

    def _supply(self, member: Member, name: str) -> None:
        for lease in member.leases.values():
            for span in _spans(lease.job):
                if span.block.name == name:
                    self._send(member.route, self._delivery(span.block))
                    return

    def _lose(self, member: Member, reason: str) -> None:
        log.warning("worker lost", worker=member.name, reason=reason, tasks=len(member.leases))
        self._remove(member, blame=True)

    def _remove(self, member: Member, *, blame: bool) -> None:
        self.slots -= self._threads.pop(member)
        self._assemblies.pop(member, None)
        self.scheduler.leave(member, blame=blame)

    def _beat(self) -> None:
        ping = encode(messages.Ping())
        for member in list(self.scheduler.members.values()):
            member.silent_beats += 1
            if not self._send(member.route, ping):
                self._lose(member, "its connection closed")
            elif member.silent_beats > SILENT_BEATS_UNTIL_LOST:
                self._lose(member, "it fell silent")
        self.roster = describe(self.scheduler.members.values(), time.monotonic())
        unstaffed = not self.slots and (self.scheduler.jobs or self.awaited)
        self._unstaffed_beats = self._unstaffed_beats + 1 if unstaffed else 0
        if self._unstaffed_beats % _BEATS_BETWEEN_WARNINGS == 10:
            log.warning("waiting for workers")

    def _carry_out(self) -> None:
        for instruction in self.scheduler.plan(time.monotonic()):
            match instruction:
                case Send(member, job, overdue):
                    if overdue:
                        log.debug("overdue task copied", kind=job.kind, worker=member.name)
                    # If this fails, so will the next Ping.
                    self._send(member.route, encode(self._order(member, job)))
                case TakeBack(member, job):
                    self._send(member.route, encode(messages.Recall(job.ticket)))
                case GiveUp(job):
                    attempts = "; ".join(f"{who}: {why or 'lost'}" for who, why in job.strikes)
                    outcome = f"failed on {len(job.strikes)} attempts ({attempts})"
                    self._deliver(job.ticket, TaskFailedError(job.task, outcome))

    def _order(self, member: Member, job: Job) -> messages.Search | messages.Align:
        if isinstance(job.task, PairTask):
            return messages.Align.of(job.ticket, job.task)
        spans = [self._refer(member, span) for span in _spans(job)]
        return messages.Search(job.ticket, spans, job.task.effort)

    def _refer(self, member: Member, span: Span) -> messages.Reference:
        place = span.block.name, span.start, span.stop
        if member in self._audience and span.block.name == self._broadcast_name:
            return messages.Reference(*place, self._broadcast_number, self._grace)
        return messages.Reference(*place)


def _spans(job: Job) -> list[Span]:
    task = job.task
    return [] if isinstance(task, PairTask) else [s for s in (task.queries, task.targets) if s]
