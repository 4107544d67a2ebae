"""The runner whose calls go to workers over ZeroMQ."""

import secrets
import threading
from collections.abc import Callable
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import partial
from itertools import count
from typing import Any, Self

import zmq

from allkin.core.errors import AllkinError
from allkin.master.broker import Broker
from allkin.master.roster import Submission
from allkin.protocol.calls import Call, Shared
from allkin.protocol.runner import Runner


class Dispatcher(Runner):
    """It works from entering to leaving its `with` block. Threads may share it."""

    def __init__(self, server: zmq.Socket, settings: Shared, *, remote: bool) -> None:
        self.remote = remote
        # Takes the calls that share nothing, with their tickets, and hands outcomes to `deliver`.
        self.submit_independent: Callable[[int, Call, Future[Any]], None] | None = None
        self._broker = Broker(server, settings, self.deliver)
        self._post = self._broker.mailbox.put
        self._thread = threading.Thread(target=self._serve, name="broker", daemon=True)
        # A worker may outlive its master. Its answers must not match the next master's tickets.
        self._tickets = count(secrets.randbits(62))
        self._awaited: dict[int, Future[Any]] = {}
        self._error: Exception | None = None

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._post(self._broker.stop)
        self._thread.join()

    @property
    def slots(self) -> int:
        self._await_worker()
        # A plan for one thread would leave nothing for late joiners.
        return max(2 if self.remote else 1, self._broker.slots)

    @property
    def memory(self) -> int:
        self._await_worker()
        return self._broker.least_memory or 1

    @property
    def slot_memory(self) -> int:
        self._await_worker()
        return self._broker.least_slot_memory or 1

    def _await_worker(self) -> None:
        """Callers size their tasks by the workers. When one is ready, most have said Hello."""
        if not self._broker.has_worker.is_set():
            self._broker.awaited = True
            self._broker.has_worker.wait()
            self._broker.awaited = False

    def roster(self) -> dict[str, object]:
        """The workers and the oldest running task, as of the last heartbeat."""
        return self._broker.roster

    def submit(self, call: Call) -> Future[Any]:
        ticket = next(self._tickets)
        future = self._awaited[ticket] = Future()
        future.add_done_callback(partial(self._settled, ticket))
        if self._error:
            self.deliver(ticket, self._error)
        elif self.submit_independent and not any(call.shared()):
            self.submit_independent(ticket, call, future)
        else:
            self.schedule(ticket, call)
        return future

    def schedule(self, ticket: int, call: Call) -> None:
        self._post(partial(self._broker.scheduler.submit, Submission(ticket, call)))

    def deliver(self, ticket: int, outcome: Any) -> None:
        """A result or an error. The first for a ticket counts."""
        if future := self._awaited.get(ticket):
            with suppress(InvalidStateError):
                failed = isinstance(outcome, Exception)
                (future.set_exception if failed else future.set_result)(outcome)

    def abort(self, error: Exception) -> None:
        """Make every call, now and later, fail with this error."""
        self._error = self._error or error
        self._broker.has_worker.set()
        for ticket in list(self._awaited):
            self.deliver(ticket, self._error)

    def _settled(self, ticket: int, future: Future[Any]) -> None:
        del self._awaited[ticket]
        if future.cancelled() or self.submit_independent:
            self._post(partial(self._broker.scheduler.withdraw, ticket))

    def _serve(self) -> None:
        try:
            self._broker.serve()
        except Exception as error:
            self.abort(error)
        else:
            self.abort(AllkinError("The workers have been dismissed."))
