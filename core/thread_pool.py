"""Letting the threads that have no task of their own share the work of those that do."""

import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from typing import TypeVar

Item = TypeVar("Item")
Outcome = TypeVar("Outcome")


class ThreadPool:
    """Counts the threads at work, and starts helpers while there are fewer than `threads`."""

    def __init__(self, threads: int) -> None:
        self.threads = threads
        self._busy = 0
        self._guard = threading.Lock()

    @contextmanager
    def working(self) -> Iterator[None]:
        with self._guard:
            self._busy += 1
        try:
            yield
        finally:
            self._leave()

    def map(self, function: Callable[[Item], Outcome], items: Sequence[Item]) -> list[Outcome]:
        """Call from a thread that is `working`. A helper gives way after its item in hand."""
        pending, outcomes = deque(range(len(items))), {}
        helpers: list[threading.Thread] = []
        errors: list[BaseException] = []

        def do_one() -> bool:
            try:
                number = pending.popleft()
            except IndexError:
                return False
            outcomes[number] = function(items[number])
            return True

        def help_out() -> None:
            try:
                while self._busy <= self.threads and do_one():
                    pass
            except BaseException as error:
                errors.append(error)
                pending.clear()
            finally:
                self._leave()

        try:
            while pending:
                for _ in range(self._reserve(len(pending) - 1)):
                    # A daemon, since a kernel must not hold up the process's exit.
                    helpers.append(threading.Thread(target=help_out, name="helper", daemon=True))
                    helpers[-1].start()
                do_one()
        finally:
            pending.clear()
        for helper in helpers:
            helper.join()
        if errors:
            raise errors[0]
        return [outcomes[number] for number in range(len(items))]

    def _reserve(self, wanted: int) -> int:
        with self._guard:
            count = max(min(wanted, self.threads - self._busy), 0)
            self._busy += count
        return count

    def _leave(self) -> None:
        with self._guard:
            self._busy -= 1
