"""Messages as msgpack: `[protocol version, kind, fields]`, with arrays as little-endian bytes.

Decoding checks each field against its annotation. Kernels check no bounds, so it also checks
every number that will be used as an index.
"""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from functools import cache
from typing import Annotated, Any, get_args, get_origin, get_type_hints

import msgpack
import numpy as np

from allkin.align.errors import AllkinError
from allkin.align.sequences import ALPHABET, Sequences
from allkin.protocol.limits import LIMIT_TO_MASTER, LIMIT_TO_WORKER
from allkin.protocol.messages import PROTOCOL_VERSION, Align, Message, Search, ToMaster

_KINDS = {kind.__name__: kind for kind in get_args(Message)}
_LONGEST_TEXT = 10_000
_MOST_ENTRIES = 256


class ProtocolError(AllkinError):
    """A message that breaks the protocol."""


class VersionError(ProtocolError):
    def __init__(self, theirs: int) -> None:
        super().__init__(
            f"The other side speaks protocol version {theirs} and this side version "
            f"{PROTOCOL_VERSION}. Install the same allkin for the master and its workers."
        )


def encode(message: Message) -> bytes:
    kind = type(message).__name__
    data = msgpack.packb([PROTOCOL_VERSION, kind, message], default=_plain)
    limit = LIMIT_TO_MASTER if isinstance(message, ToMaster) else LIMIT_TO_WORKER
    # ZeroMQ would drop the connection without a word. Encryption adds a few bytes.
    if len(data) > limit - 64:
        raise ProtocolError(
            f"A {kind} message of {len(data):,} bytes is over the limit, {limit:,}."
        )
    return data


def decode(data: bytes | memoryview) -> Message:
    try:
        version, *body = msgpack.unpackb(
            data, max_str_len=_LONGEST_TEXT, max_array_len=_MOST_ENTRIES, max_map_len=_MOST_ENTRIES
        )
        if _reader(int)(version) != PROTOCOL_VERSION:
            raise VersionError(version)
        kind, values = body
        message = _reader(_KINDS[kind])(values)
        _check_indexes(message)
    except (ValueError, TypeError, KeyError, msgpack.UnpackException) as error:
        raise ProtocolError(f"Malformed message: {error!r:.200}") from error
    return message


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return np.ascontiguousarray(value).view(np.uint8).data
    if isinstance(value, np.generic):
        return value.item()
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _expect(value: Any, *kinds: type) -> Any:
    if type(value) not in kinds:
        raise TypeError(f"expected {kinds[0].__name__}, got {type(value).__name__}")
    return value


def _read_count(value: Any) -> int:
    if _expect(value, int) < 0:
        raise ValueError("negative number")
    return value


def _read_real(value: Any) -> float:
    if not np.isfinite(_expect(value, float, int)):
        raise ValueError("number is not finite")
    return float(value)


def _read_array(value: Any, dtype: Any) -> np.ndarray:
    # Numba would compile each kernel again for a read-only array.
    return np.frombuffer(bytearray(_expect(value, bytes)), dtype)


def _read_sequences(value: Any) -> Sequences:
    ids = _read_array(value["ids"], "<i4")
    offsets = _read_array(value["offsets"], "<i8")
    residues = _read_array(value["residues"], "u1")
    if len(offsets) != len(ids) + 1 or offsets[0] != 0 or offsets[-1] != len(residues):
        raise ValueError("offsets do not match the sequences")
    if (offsets[1:] < offsets[:-1]).any() or residues.max(initial=0) >= len(ALPHABET):
        raise ValueError("offsets or residues out of range")
    return Sequences(ids, offsets, residues)


@cache
def _reader(annotation: Any) -> Callable[[Any], Any]:
    """The function that turns an unpacked value into one of this type, or raises."""
    if special := {int: _read_count, float: _read_real, Sequences: _read_sequences}.get(annotation):
        return special
    origin, arguments = get_origin(annotation), get_args(annotation)
    if origin is Annotated:
        return lambda value: _read_array(value, arguments[1])
    if origin is list:
        return lambda value: list(map(_reader(arguments[0]), _expect(value, list)))
    if origin is dict:
        key, item = map(_reader, arguments)
        return lambda value: {key(k): item(v) for k, v in _expect(value, dict).items()}
    if isinstance(annotation, type) and is_dataclass(annotation):
        hints = get_type_hints(annotation, include_extras=True)
        readers = {name: _reader(hint) for name, hint in hints.items()}
        return lambda value: annotation(
            **{name: read(value[name]) for name, read in readers.items()}
        )
    return lambda value: _expect(value, annotation)


def _check_indexes(message: Message) -> None:
    match message:
        case Align(sequences=sequences, first=first, second=second):
            both = np.stack((first, second))
            if ((both < 0) | (both >= len(sequences))).any():
                raise ValueError("position out of range")
        case Search(spans=spans):
            if len(spans) not in (1, 2) or any(span.start > span.stop for span in spans):
                raise ValueError("impossible spans")
