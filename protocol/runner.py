"""What runs calls: the workers of a master, or the threads of this process."""

from abc import ABC, abstractmethod
from collections import deque
from collections.abc import Hashable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cached_property
from itertools import islice
from pathlib import Path
from queue import SimpleQueue
from typing import Any, Self

from allkin.core.allocation import working_memory
from allkin.protocol.calls import Call, Shared
from allkin.protocol.host import Host


class Runner(ABC):
    remote = False  # some workers may be in other processes
    room_to_keep = 0  # bytes, in this process

    @cached_property
    def kept(self) -> dict[Hashable, Shared]:
        """Blocks that later stages may use again. Workers hold them until they are taken out."""
        return {}

    @property
    @abstractmethod
    def slots(self) -> int:
        """How many calls can run at once now; at least 1."""

    @property
    @abstractmethod
    def memory(self) -> int:
        """The bytes that the smallest worker has for the calls of all its slots."""

    @property
    def slot_memory(self) -> int:
        """The bytes that a call can count on while all slots are busy."""
        return self.memory // self.slots

    @abstractmethod
    def submit(self, call: Call) -> Future[Any]:
        """Cancel the future if its result is no longer wanted."""

    def call(self, call: Call) -> Any:
        return next(self.map([call]))

    def map(self, calls: Iterable[Call]) -> Iterator[Any]:
        """The results in order. Calls are drawn as slots free up."""
        calls, drawn = iter(calls), deque[Future[Any]]()
        try:
            while True:
                drawn += map(self.submit, islice(calls, max(2 * self.slots - len(drawn), 0)))
                if not drawn:
                    return
                yield drawn[0].result()
                drawn.popleft()
        finally:
            for future in drawn:
                future.cancel()

    def run(self, calls: Iterable[Call], ahead: int = 2) -> Iterator[tuple[Call, Any]]:
        """Each call with its result, in any order. So many calls a slot are drawn `ahead`."""
        calls, drawn = iter(calls), dict[Future[Any], Call]()
        finished: SimpleQueue[Future[Any]] = SimpleQueue()
        try:
            while True:
                for call in islice(calls, max(ahead * self.slots - len(drawn), 0)):
                    future = self.submit(call)
                    drawn[future] = call
                    future.add_done_callback(finished.put)
                if not drawn:
                    return
                future = finished.get()
                yield drawn.pop(future), future.result()
        finally:
            for future in drawn:
                future.cancel()


class ThreadRunner(Runner):
    """For jobs that start no workers. Use it in a `with` block."""

    def __init__(self, threads: int, memory: int | None = None, scratch: Path | None = None):
        self._host = Host(threads, memory or working_memory(threads=threads), scratch)
        self._pool = ThreadPoolExecutor(threads, "task")

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        self._pool.shutdown(wait=error_type is None, cancel_futures=True)

    @property
    def slots(self) -> int:
        return self._host.pool.threads

    @property
    def memory(self) -> int:
        return self._host.memory

    def submit(self, call: Call) -> Future[Any]:
        return self._pool.submit(self._host.run, call)
