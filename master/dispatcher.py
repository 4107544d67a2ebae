"""The executor that runs tasks on workers over ZeroMQ."""

import secrets
import threading
from collections.abc import Iterable, Iterator
from functools import partial
from itertools import count, islice
from queue import SimpleQueue
from typing import Protocol, Self

import zmq

from allkin.align.pairs import AlignedPairs
from allkin.core.errors import AllkinError
from allkin.master.broker import Broker
from allkin.master.roster import Submission
from allkin.protocol.messages import Welcome
from allkin.protocol.tasks import Block, PairTask, Task

# Tasks drawn ahead of their results. They feed the workers while the caller is busy.
TASKS_PER_SLOT = 8


class PairRunner(Protocol):
    """Something other than the scheduler that runs pair tasks, and hands outcomes to `deliver`."""

    def submit(self, ticket: int, task: PairTask) -> None: ...

    def withdraw(self, tickets: list[int]) -> None: ...


class Dispatcher:
    """An Executor, from entering to leaving its `with` block. Threads may share it."""

    def __init__(self, tasks: zmq.Socket, broadcasts: zmq.Socket, welcome: Welcome) -> None:
        self.least_slots = 1
        self.one_process = False
        self.pair_runner: PairRunner | None = None
        self._broker = Broker(tasks, broadcasts, welcome, self.deliver)
        self._post = self._broker.mailbox.put
        self._thread = threading.Thread(target=self._serve, name="broker", daemon=True)
        # A worker may outlive its master. Its answers must not match the next master's tickets.
        self._tickets = count(secrets.randbits(62))
        self._awaited: dict[int, SimpleQueue[tuple[int, AlignedPairs | Exception]]] = {}
        self._error: Exception | None = None

    def __enter__(self) -> Self:
        self._thread.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._post(self._broker.stop)
        self._thread.join()

    @property
    def slots(self) -> int:
        """Callers size their tasks by this, so it waits for the first worker to be ready.

        By then those that started with it have announced themselves.
        """
        self._broker.awaited = True
        self._broker.has_workers.wait()
        self._broker.awaited = False
        return max(self.least_slots, self._broker.slots)

    def roster(self) -> dict[str, object]:
        """The workers and the oldest running task, as of the last heartbeat."""
        return self._broker.roster

    def publish(self, batch: Block) -> None:
        self._post(partial(self._broker.broadcast, batch))

    def run(self, tasks: Iterable[Task]) -> Iterator[tuple[Task, AlignedPairs]]:
        tasks = iter(tasks)
        drawn: dict[int, Task] = {}
        outcomes: SimpleQueue[tuple[int, AlignedPairs | Exception]] = SimpleQueue()
        self._post(self._broker.scheduler.begin_round)
        try:
            while True:
                window = TASKS_PER_SLOT * (self._broker.slots + 1)
                for task in islice(tasks, max(0, window - len(drawn))):
                    ticket = next(self._tickets)
                    drawn[ticket], self._awaited[ticket] = task, outcomes
                    self._submit(ticket, task)
                if not drawn:
                    return
                if self._error:
                    raise self._error
                ticket, outcome = outcomes.get()
                if isinstance(outcome, Exception):
                    raise outcome
                yield drawn.pop(ticket), outcome
        finally:
            if drawn:
                self._withdraw(list(drawn))

    def deliver(self, ticket: int, outcome: AlignedPairs | Exception) -> None:
        if outcomes := self._awaited.pop(ticket, None):
            outcomes.put((ticket, outcome))

    def abort(self, error: Exception) -> None:
        """Make every `run`, now and later, raise this error."""
        self._error = self._error or error
        self._broker.has_workers.set()
        for ticket in list(self._awaited):
            self.deliver(ticket, self._error)

    def _submit(self, ticket: int, task: Task) -> None:
        if self.pair_runner and isinstance(task, PairTask):
            self.pair_runner.submit(ticket, task)
        else:
            self._post(partial(self._broker.scheduler.submit, Submission(ticket, task)))

    def _withdraw(self, tickets: list[int]) -> None:
        for ticket in tickets:
            self._awaited.pop(ticket, None)
        self._post(partial(self._broker.scheduler.withdraw, tickets))
        if self.pair_runner:
            self.pair_runner.withdraw(tickets)

    def _serve(self) -> None:
        try:
            self._broker.serve()
        except Exception as error:
            self.abort(error)
        else:
            self.abort(AllkinError("The workers have been dismissed."))
