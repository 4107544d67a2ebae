"""A task is a call of a named, pure function on plain values."""

from __future__ import annotations

import secrets
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

Function = TypeVar("Function", bound=Callable[..., Any])

TASK_FUNCTIONS: dict[str, Callable[..., Any]] = {}

# As an argument, this stands for the Host on which the call runs.
HOST = object()


def name_of(named: Any) -> str:
    return f"{named.__module__}:{named.__qualname__}"


def task_function(function: Function) -> Function:
    """Let workers run this function. They run no other.

    It may run twice, and on any machine. It must not change its arguments, since a worker in the
    master's process is given the master's own arrays.
    """
    TASK_FUNCTIONS[name_of(function)] = function
    return function


class Shared:
    """An argument of several calls, which travels once to each worker. Calls see its `value`.

    If the value is a Call, each worker runs it once and calls see its result. Workers drop all of
    this when the master drops the object.
    """

    def __init__(self, value: Any, name: str = "") -> None:
        self.value = value
        self.name = name or secrets.token_hex(16)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Shared) and other.name == self.name

    def __hash__(self) -> int:
        return hash(self.name)


class Call:
    """`function` is a task function or its name, as `module:function`.

    Among the calls of one function, time follows `cost`. Calls with the same `shard` go to the same
    worker while it keeps up. Only a whole argument can be Shared or HOST.
    """

    def __init__(
        self,
        function: Callable[..., Any] | str,
        *arguments: Any,
        cost: float = 1,
        shard: Shared | None = None,
    ) -> None:
        self.function = function if isinstance(function, str) else name_of(function)
        self.arguments = arguments
        self.cost = cost
        self.shard = shard

    @property
    def kind(self) -> str:
        return self.function.rpartition(":")[2]

    def check(self, result: Any) -> None:
        """Raise ProtocolError if a worker's result cannot be right. Another worker then tries."""

    def shared(self) -> Iterator[Shared]:
        """All that it needs, directly or not."""
        for argument in self.arguments:
            if isinstance(argument, Shared):
                if isinstance(argument.value, Call):
                    yield from argument.value.shared()
                yield argument
