"""Plain values as buffers: an outline in msgpack, then each array's own memory.

Unpacking runs none of the sender's code. It builds arrays, containers and allkin's own records.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import fields, is_dataclass
from importlib import import_module
from typing import Any

import msgpack
import numpy as np
from numpy.lib.format import descr_to_dtype, dtype_to_descr

from allkin.protocol.calls import HOST, TASK_FUNCTIONS, Call, Shared, name_of
from allkin.protocol.errors import ProtocolError

Buffers = Sequence[bytes | memoryview]


def pack(value: Any) -> Buffers:
    """The buffers share the memory of the value's arrays."""
    buffers: list[bytes | memoryview] = [b""]
    buffers[0] = msgpack.packb(_outline(value, buffers))
    return buffers


def unpack(buffers: Buffers, shared: Callable[[str], Shared] | None = None) -> Any:
    """`shared` finds what a call refers to. Without it, calls are refused."""
    try:
        return _build(msgpack.unpackb(buffers[0]), iter(buffers[1:]), shared)
    except (ValueError, TypeError, LookupError, StopIteration, RecursionError) as error:
        raise ProtocolError(f"Malformed value: {error!r:.200}") from error


def size_of(buffers: Buffers) -> int:
    return sum(map(len, buffers))


def find_function(name: str) -> Callable[..., Any]:
    if name not in TASK_FUNCTIONS:
        _module_of(name)
    if name not in TASK_FUNCTIONS:
        raise ProtocolError(f"{name:.200} is not a task function.")
    return TASK_FUNCTIONS[name]


def _module_of(name: str) -> Any:
    module = name.partition(":")[0]
    if not module.startswith("allkin.") or "__" in module:
        raise ProtocolError(f"{name:.200} is not part of allkin.")
    try:
        return import_module(module)
    except ImportError as error:
        raise ProtocolError(f"Cannot find {name:.200}: {error}") from error


def _field_names(kind: Any) -> Sequence[str] | None:
    """Of a dataclass or a named tuple."""
    if is_dataclass(kind):
        return [field.name for field in fields(kind)]
    return getattr(kind, "_fields", None) if issubclass(kind, tuple) else None


def _outline(value: Any, buffers: list[bytes | memoryview]) -> Any:
    """A scalar stands for itself, and any other value is a list that begins with its kind."""
    if isinstance(value, np.generic):
        value = value.item()
    if value is None or isinstance(value, int | float | str):
        return value
    if isinstance(value, np.ndarray):
        buffers.append(np.ascontiguousarray(value).reshape(-1).view(np.uint8).data)
        return ["array", dtype_to_descr(value.dtype), value.shape]
    if isinstance(value, bytes | bytearray | memoryview):
        buffers.append(memoryview(value).cast("B"))
        return ["bytes"]
    if value is HOST:
        return ["host"]
    if isinstance(value, Shared):
        return ["shared", value.name]
    if isinstance(value, Call):
        return ["call", value.function, _outline(value.arguments, buffers)]
    if isinstance(value, dict):
        return ["dict", {key: _outline(item, buffers) for key, item in value.items()}]
    if (names := _field_names(type(value))) is not None:
        items = {name: getattr(value, name) for name in names}
        return ["record", name_of(type(value)), _outline(items, buffers)]
    if isinstance(value, list) and set(map(type, value)) <= {str, int, float}:
        return ["scalars", value]  # a list of names may be long
    if isinstance(value, list | tuple):
        return [type(value).__name__, [_outline(item, buffers) for item in value]]
    raise TypeError(f"A task cannot take or return a {type(value).__name__}.")


def _build(
    outline: Any, buffers: Iterator[bytes | memoryview], shared: Callable[[str], Shared] | None
) -> Any:
    match outline:
        case None | int() | float() | str():
            return outline
        case ["array", description, list(shape)]:
            array = np.frombuffer(next(buffers), descr_to_dtype(description)).reshape(shape)
            # Numba would compile each kernel again for a read-only or unaligned array.
            return np.require(array, requirements=["ALIGNED", "WRITEABLE"])
        case ["bytes"]:
            return bytes(next(buffers))
        case ["dict", dict(items)]:
            return {key: _build(item, buffers, shared) for key, item in items.items()}
        case ["scalars", list(items)]:
            return items
        case ["list" | "tuple" as kind, list(items)]:
            built = [_build(item, buffers, shared) for item in items]
            return built if kind == "list" else tuple(built)
        case ["record", str(name), items]:
            record = getattr(_module_of(name), name.partition(":")[2], None)
            if _field_names(record) is not None and name_of(record) == name:
                return record(**_build(items, buffers, shared))  # type: ignore[misc]
        case ["host"] if shared:
            return HOST
        case ["shared", str(name)] if shared:
            return shared(name)
        case ["call", str(function), arguments] if shared:
            return Call(function, *_build(arguments, buffers, shared))
    raise ValueError(f"unexpected {outline!r:.100}")
