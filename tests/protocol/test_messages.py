import pickle

import msgpack
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from toy import expected, pair_task, sequences

from allkin.align.pairs import PAIR
from allkin.master.results import Assembly
from allkin.protocol.codec import ProtocolError, VersionError, decode, encode
from allkin.protocol.limits import LIMIT_TO_MASTER
from allkin.protocol.messages import PROTOCOL_VERSION, Align, Delivery, Reference, Result, Search
from allkin.protocol.tasks import Block
from allkin.worker import orders

TASK = pair_task(50)
ALIGN = encode(Align.of(7, TASK))


def result(pairs, offset=0, rows=None):
    return Result(7, offset, len(pairs) if rows is None else rows, pairs, {"cells": 3}, 0.5)


def test_arrays_survive_the_journey():
    block = sequences(9).slice(2, 7)
    assert Block(decode(encode(Delivery(1, block))).sequences).name == Block(block).name
    pairs = expected(TASK).pairs[::2]
    assert (decode(encode(result(pairs))).pairs == pairs).all()


@pytest.mark.parametrize(
    ("path", "value", "complaint"),
    [
        (["ticket"], "7", "Expected `int`, got `str`"),
        (["ticket"], -1, "negative number"),
        (["first"], b"\0" * 3, "multiple of element size"),
        (["first"], b"\0" * 4, "same shape"),
        (["first"], np.full(78, 12, "<i4").tobytes(), "position out of range"),
        (["second"], np.full(78, -1, "<i4").tobytes(), "position out of range"),
        (["sequences"], None, "Expected `object`, got `null`"),
        (["sequences", "ids"], b"", "offsets do not match"),
        (["sequences", "residues"], b"\0", "offsets do not match"),
        (["sequences", "residues"], b"\x15" * 126, "residues out of range"),
        (["sequences", "offsets"], np.array([0, 999, *[126] * 11]).tobytes(), "out of range"),
    ],
)
def test_a_task_that_would_send_a_kernel_out_of_bounds_is_refused(path, value, complaint):
    message = msgpack.unpackb(ALIGN)
    (message[2]["sequences"] if len(path) > 1 else message[2])[path[-1]] = value
    with pytest.raises(ProtocolError, match=complaint):
        decode(msgpack.packb(message))


@pytest.mark.parametrize("data", [b"", b"\x91" * 5000, b"\xdd\xff\xff\xff\xff", pickle.dumps([1])])
def test_other_bytes_are_malformed(data):
    with pytest.raises(ProtocolError, match="Malformed message"):
        decode(data)


@settings(derandomize=True, max_examples=300, deadline=None, database=None)
@given(st.data())
def test_damage_raises_nothing_but_a_protocol_error(data):
    search = Search(1, [Reference("block", 0, 1, 0)])
    intact = [ALIGN, encode(search), encode(result(np.zeros(1, PAIR)))]
    damaged = bytearray(data.draw(st.sampled_from(intact)))
    for _ in range(data.draw(st.integers(1, 4))):
        damaged[data.draw(st.integers(0, len(damaged) - 1))] = data.draw(st.integers(0, 255))
    try:
        message = decode(bytes(damaged))
    except ProtocolError:
        return
    assert encode(decode(encode(message))) == encode(message)


def test_another_version_is_named():
    with pytest.raises(VersionError, match=f"version 99 and this side version {PROTOCOL_VERSION}"):
        decode(msgpack.packb([99, "whatever", "comes", "next"]))


def test_an_oversized_message_is_not_sent():
    with pytest.raises(ProtocolError, match="over the limit"):
        encode(result(np.zeros(LIMIT_TO_MASTER // PAIR.itemsize, PAIR)))


def test_pieces_are_joined_and_repeats_skipped():
    pairs, assembly = expected(TASK).pairs, Assembly(TASK)
    head, tail = result(pairs[:5], 0, len(pairs)), result(pairs[5:], 5, len(pairs))
    assert assembly.add(head) is None
    assert assembly.add(head) is None
    assert assembly.add(tail).pairs.tobytes() == pairs.tobytes()


@pytest.mark.parametrize(
    ("field", "value"),
    [("first", 49), ("second", 62), ("second", -(2**31)), ("start1", 0), ("end2", 99), ("end1", 0)],
)
def test_a_result_must_lie_within_its_task(field, value):
    pairs = expected(TASK).pairs
    pairs[field][-1] = value
    with pytest.raises(ProtocolError, match="not in its task"):
        Assembly(TASK).add(result(pairs))


def test_a_result_cannot_go_on_for_ever():
    with pytest.raises(ProtocolError, match="more pairs than its task"):
        Assembly(TASK).add(result(expected(TASK).pairs, rows=10**9))


def test_a_missed_broadcast_is_fetched_once_after_a_grace():
    block, held = Block(sequences(4)), orders.Orders()
    for ticket in (1, 2):
        held.add(Search(ticket, [Reference(block.name, 0, 4, broadcast=1, grace=1.0)]), now=0)
    assert not list(held.fetches(now=0.1))
    assert [fetch.block for fetch in held.fetches(now=5)] == [block.name]
    assert not list(held.fetches(now=6))
    assert held.next_ready() is None
    held.store(Delivery(0, block.sequences))
    assert held.next_ready().message.ticket == 1


def test_the_cache_is_bounded_but_a_waiting_task_keeps_its_blocks(monkeypatch):
    monkeypatch.setattr(orders, "CACHED_RESIDUES", 1)
    blocks, held = [Block(sequences(4, k)) for k in (0, 10)], orders.Orders()
    spans = [Reference(block.name, 0, 4, 0) for block in blocks]
    held.add(Search(1, spans), now=0)
    for block in blocks:
        held.store(Delivery(0, block.sequences))
    assert held.next_ready().message.ticket == 1
    held.add(Search(2, spans), now=0)
    assert len(list(held.fetches(now=0))) == 2


def test_a_block_that_later_batches_do_not_use_is_dropped():
    live, stale = Block(sequences(4)), Block(sequences(4, 10))
    held = orders.Orders()
    for block in (live, stale):
        held.store(Delivery(0, block.sequences))
    for number in range(1, orders.BLOCK_LIFE_BROADCASTS + 1):
        held.store(Delivery(number, sequences(4, 100 * number)))
        held.add(Search(number, [Reference(live.name, 0, 4, 0)]), now=0)
    held.add(Search(0, [Reference(stale.name, 0, 4, 0)]), now=0)
    assert [fetch.block for fetch in held.fetches(now=0)] == [stale.name]
