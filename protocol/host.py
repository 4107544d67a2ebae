"""Where calls run: one process's threads, memory and aligner, and the results that it keeps."""

from __future__ import annotations

import threading
from dataclasses import dataclass, field
from itertools import count
from pathlib import Path
from typing import Any
from weakref import WeakKeyDictionary

from allkin.core.thread_pool import ThreadPool
from allkin.protocol.calls import HOST, Call, Shared
from allkin.protocol.values import find_function

KEPT_BYTES_PER_THREAD = 400 << 20


@dataclass(eq=False)
class _Kept:
    lock: threading.Lock = field(default_factory=threading.Lock)
    result: Any = None
    used: int = 0


class Host:
    """`memory` is in bytes, for all threads. What does not fit goes to files in `scratch`."""

    def __init__(
        self, threads: int, memory: int, scratch: Path | None = None, aligner: Any = None
    ) -> None:
        self.pool = ThreadPool(threads)
        self.memory, self.scratch, self.aligner = memory, scratch, aligner
        self._kept: WeakKeyDictionary[Shared, _Kept] = WeakKeyDictionary()
        self._guard = threading.Lock()
        self._clock = count(1)

    def run(self, call: Call) -> Any:
        """From any thread."""
        with self.pool.working():
            return self._evaluate(call)

    def _evaluate(self, call: Call) -> Any:
        return find_function(call.function)(*map(self._value_of, call.arguments))

    def _value_of(self, argument: Any) -> Any:
        if argument is HOST:
            return self
        if not isinstance(argument, Shared):
            return argument
        if not isinstance(argument.value, Call):
            return argument.value
        with self._guard:
            kept = self._kept.setdefault(argument, _Kept())
            kept.used = next(self._clock)
        with kept.lock:
            if kept.result is None:
                kept.result = self._evaluate(argument.value)
                self._make_room()
            return kept.result

    def _make_room(self) -> None:
        """Results that tell their `nbytes` give way, the longest unused first. Others stay."""
        room = min(self.memory // 4, self.pool.threads * KEPT_BYTES_PER_THREAD)
        with self._guard:
            for shared, kept in sorted(self._kept.items(), key=lambda item: -item[1].used):
                size = getattr(kept.result, "nbytes", 0)
                room -= size
                if size and room < 0:
                    del self._kept[shared]
