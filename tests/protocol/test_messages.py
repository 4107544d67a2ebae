import pickle

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from allkin.align.pairs import PAIR
from allkin.protocol import codec
from allkin.protocol.alignment import TaskOutcome
from allkin.protocol.codec import VersionError, decode, encode
from allkin.protocol.errors import ProtocolError
from allkin.protocol.messages import PROTOCOL_VERSION, Hello, Result
from allkin.protocol.values import pack, unpack

OUTCOME = TaskOutcome(b"segment", np.ones(3, PAIR), {"cells": 3})


@pytest.mark.parametrize("size", [0, 1, 63, 64, 65, 128, 1000])
def test_a_value_larger_than_a_frame_arrives_whole(monkeypatch, size):
    monkeypatch.setattr(codec, "FRAME_BYTES", 64)
    numbers = np.arange(size).astype(np.uint8)
    frames = encode(Result(7, 0.5), pack([numbers, numbers[::-1]]))
    assert max(map(len, frames)) <= 64
    message, value = decode(frames)
    assert message == Result(7, 0.5)
    assert np.array_equal(unpack(value), [numbers, numbers[::-1]])


@pytest.mark.parametrize(
    ("frames", "complaint"),
    [
        (encode(Result("7", 0.5)), "Expected `int`, got `str`"),
        (encode(Result(7, float("nan"))), "Expected `float` >= 0"),
        (encode(Result(7, float("inf"))), "Expected `float` <="),
        (encode(Hello("1", "name", 0, 1)), "Expected `int` >= 1"),
        (encode(Result(7, 0.5), pack(OUTCOME))[:-1], "no end"),
        *(([data], "") for data in (b"", b"\x91" * 5000, b"\xdd\xff\xff\xff\xff")),
        ([pickle.dumps([1])], ""),
    ],
)
def test_other_frames_are_malformed(frames, complaint):
    with pytest.raises(ProtocolError, match=f"Malformed message.*{complaint}"):
        decode(frames)


@settings(derandomize=True, max_examples=500, deadline=None, database=None)
@given(st.data())
def test_damage_raises_nothing_but_a_protocol_error(data):
    frames = list(map(bytearray, encode(Result(7, 0.5), pack(OUTCOME))))
    for _ in range(data.draw(st.integers(1, 4))):
        frame = frames[data.draw(st.integers(0, 1))]
        frame[data.draw(st.integers(0, len(frame) - 1))] = data.draw(st.integers(0, 255))
    try:
        message, value = decode(frames)
        unpack(value)
    except ProtocolError:
        return
    assert decode(encode(message))[0] == message


def test_another_version_is_named():
    with pytest.raises(VersionError, match=f"version 99 and this side version {PROTOCOL_VERSION}"):
        decode([msgpack.packb([99, "whatever", "comes", "next"])])
