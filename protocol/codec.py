"""A message as frames: `[protocol version, kind, fields]` in msgpack, then its value's buffers.

Each buffer is cut into frames of at most FRAME_BYTES, and ends with an empty one.
"""

import sys
from typing import get_args

import msgpack
import msgspec

from allkin.protocol.errors import ProtocolError
from allkin.protocol.limits import FRAME_BYTES
from allkin.protocol.messages import PROTOCOL_VERSION, Message
from allkin.protocol.values import Buffers

_KINDS = {kind.__name__: kind for kind in get_args(Message)}
_LONGEST_TEXT = 10_000
_MOST_ENTRIES = 256


class VersionError(ProtocolError):
    def __init__(self, theirs: int) -> None:
        super().__init__(
            f"The other side speaks protocol version {theirs} and this side version "
            f"{PROTOCOL_VERSION}. Install the same allkin for the master and its workers."
        )


def encode(message: Message, value: Buffers = (), *, in_process: bool = False) -> Buffers:
    """Inside one process frames have no limit, and so buffers need not be joined again."""
    frames: list[bytes | memoryview] = [
        msgpack.packb([PROTOCOL_VERSION, type(message).__name__, vars(message)])
    ]
    size = sys.maxsize if in_process else FRAME_BYTES
    for buffer in (memoryview(each) for each in value):
        frames += [*(buffer[start : start + size] for start in range(0, len(buffer), size)), b""]
    return frames


def decode(frames: Buffers) -> tuple[Message, Buffers]:
    try:
        version, *body = msgpack.unpackb(
            frames[0],
            max_str_len=_LONGEST_TEXT,
            max_array_len=_MOST_ENTRIES,
            max_map_len=_MOST_ENTRIES,
        )
        if msgspec.convert(version, int) != PROTOCOL_VERSION:
            raise VersionError(version)
        kind, fields = body
        return msgspec.convert(fields, _KINDS[kind]), _join(frames[1:])
    except (ValueError, TypeError, LookupError, msgspec.ValidationError) as error:
        raise ProtocolError(f"Malformed message: {error!r:.200}") from error


def _join(frames: Buffers) -> Buffers:
    buffers, pieces = [], []
    for frame in frames:
        if len(frame):
            pieces.append(frame)
        else:
            buffers.append(pieces[0] if len(pieces) == 1 else memoryview(bytearray().join(pieces)))
            pieces = []
    if pieces:
        raise ValueError("the last buffer has no end")
    return buffers
