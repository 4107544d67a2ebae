"""Messages as msgpack: `[protocol version, kind, fields]`, with arrays as little-endian bytes.

Decoding checks each field against its annotation. Kernels check no bounds, so it also checks
every number that will be used as an index.
"""

import math
from dataclasses import fields
from typing import Any, get_args

import msgpack
import msgspec
import numpy as np

from allkin.align.pairs import PAIR
from allkin.align.sequences import ALPHABET, Sequences
from allkin.protocol.errors import ProtocolError
from allkin.protocol.limits import LIMIT_TO_MASTER, LIMIT_TO_WORKER
from allkin.protocol.messages import PROTOCOL_VERSION, Align, Delivery, Message, Search, ToMaster

_KINDS = {kind.__name__: kind for kind in get_args(Message)}
_LONGEST_TEXT = 10_000
_MOST_ENTRIES = 256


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
            data,
            object_hook=_checked_numbers,
            max_str_len=_LONGEST_TEXT,
            max_array_len=_MOST_ENTRIES,
            max_map_len=_MOST_ENTRIES,
        )
        if msgspec.convert(version, int) != PROTOCOL_VERSION:
            raise VersionError(version)
        kind, values = body
        message = msgspec.convert(values, _KINDS[kind], dec_hook=_read_array, builtin_types=[bytes])
        _check_indexes(message)
    except (
        ValueError,
        TypeError,
        KeyError,
        msgpack.UnpackException,
        msgspec.ValidationError,
    ) as error:
        raise ProtocolError(f"Malformed message: {error!r:.200}") from error
    return message


def _plain(value: Any) -> Any:
    if isinstance(value, np.ndarray):
        return np.ascontiguousarray(value).view(np.uint8).data
    if isinstance(value, np.generic):
        return value.item()
    return {field.name: getattr(value, field.name) for field in fields(value)}


def _checked_numbers(entries: dict[str, Any]) -> dict[str, Any]:
    for value in entries.values():
        if isinstance(value, int | float) and not 0 <= value < math.inf:
            raise ValueError("negative number, or not finite")
    return entries


def _read_array(annotation: Any, data: Any) -> np.ndarray:
    """The annotation is an NDArray."""
    (scalar,) = get_args(get_args(annotation)[1])
    # A copy, since Numba would compile each kernel again for a read-only array.
    return np.frombuffer(data, PAIR if scalar is np.void else scalar).copy()


def _check_sequences(sequences: Sequences) -> None:
    offsets, residues = sequences.offsets, sequences.residues
    if len(offsets) != len(sequences) + 1 or offsets[0] != 0 or offsets[-1] != len(residues):
        raise ValueError("offsets do not match the sequences")
    if (offsets[1:] < offsets[:-1]).any() or residues.max(initial=0) >= len(ALPHABET):
        raise ValueError("offsets or residues out of range")


def _check_indexes(message: Message) -> None:
    match message:
        case Delivery(sequences=sequences):
            _check_sequences(sequences)
        case Align(sequences=sequences, first=first, second=second):
            _check_sequences(sequences)
            both = np.stack((first, second))
            if ((both < 0) | (both >= len(sequences))).any():
                raise ValueError("position out of range")
        case Search(spans=spans):
            if len(spans) not in (1, 2) or any(span.start > span.stop for span in spans):
                raise ValueError("impossible spans")
