import gc
import pickle
import threading
import weakref
from itertools import count

import msgpack
import numpy as np
import pytest

from allkin.align.pairs import PAIR, PairRule
from allkin.core.adjacency import Adjacency
from allkin.protocol.calls import HOST, Call, Shared, task_function
from allkin.protocol.errors import ProtocolError
from allkin.protocol.host import Host
from allkin.protocol.runner import ThreadRunner
from allkin.protocol.values import find_function, pack, unpack

MADE = []


@task_function
def zeros(size):
    MADE.append(size)
    return np.zeros(size, np.uint8)


@task_function
def echo(*arguments):
    return arguments


@task_function
def after(event, value):
    assert event.wait(30)
    return value


def journey(value, **options):
    return unpack([bytes(buffer) for buffer in pack(value)], **options)


@pytest.mark.parametrize(
    "array",
    [
        np.arange(12.0).reshape(3, 4).T,
        np.ones(5, PAIR)[::2],
        np.ones(5, PAIR)[["second", "kept"]],
        np.ones(2, [("ids", "<i4", (4,)), ("name", "S3")]),
        np.empty((0, 3), bool),
    ],
)
def test_arrays_keep_their_type_and_shape_and_suit_kernels(array):
    found = journey(array)
    assert (found.dtype, found.shape) == (array.dtype, array.shape)
    assert (found == array).all()
    assert found.flags.writeable
    assert found.flags.aligned


def test_containers_and_records_survive():
    value = {"a": [1, -2.5, None, ("x", b"", b"yz", True)], "rule": PairRule(min_span=7)}
    assert journey(value | {"n": np.int32(4)}) == value | {"n": 4}
    assert journey(Adjacency(np.arange(2), np.array([9]))).targets_of(0).tolist() == [9]


def test_only_a_worker_takes_calls():
    shared = Shared(5)
    call = Call(echo, HOST, shared, 3)
    found = journey(call, shared={shared.name: shared}.__getitem__)
    assert (found.function, found.arguments) == (call.function, call.arguments)
    with pytest.raises(ProtocolError, match="Malformed value"):
        journey(call)


@pytest.mark.parametrize(
    ("outline", "message"),
    [
        (["record", "subprocess:Popen", ["dict", {}]], "is not part of allkin"),
        (["record", "allkin.__main__:x", ["dict", {}]], "is not part of allkin"),
        (["record", "allkin.protocol.runner:ThreadRunner", ["dict", {"threads": 1}]], "Malformed"),
        (["record", "allkin.core.files:replacing", ["dict", {}]], "Malformed"),
        (["record", "allkin.nowhere:X", ["dict", {}]], "Cannot find"),
        (["array", "|O", [1]], "Malformed"),
        (["array", "<i4", [3]], "Malformed"),
        (["list", [["bytes"], ["bytes"]]], "Malformed"),
    ],
)
def test_nothing_but_plain_values_is_built(outline, message):
    with pytest.raises(ProtocolError, match=message):
        unpack([msgpack.packb(outline), bytes(8)])


def test_other_functions_and_bytes_are_refused():
    with pytest.raises(ProtocolError, match="not a task function"):
        find_function("allkin.core.files:replacing")
    with pytest.raises(ProtocolError, match="Malformed value"):
        unpack([pickle.dumps([1])])


def test_a_shared_call_runs_once_and_goes_with_its_owner():
    host, shared = Host(1, 1000), Shared(Call(zeros, 100))
    MADE.clear()
    kept = weakref.ref(host.run(Call(echo, shared))[0])
    assert host.run(Call(echo, shared))[0] is kept()
    assert MADE == [100]
    del shared
    gc.collect()
    assert kept() is None


def test_the_longest_unused_results_give_way():
    host = Host(1, 1000)
    a, b, c = (Shared(Call(zeros, size)) for size in (100, 101, 102))
    MADE.clear()
    for shared in (a, b, a, c, a, b):
        host.run(Call(echo, shared))
    assert MADE == [100, 101, 102, 101]


def test_map_keeps_the_order_and_run_does_not_wait_for_it():
    late, now = threading.Event(), threading.Event()
    now.set()
    calls = [Call(after, late, 0), Call(after, now, 1)]
    with ThreadRunner(2) as runner:
        results = runner.run(calls)
        assert next(results) == (calls[1], 1)
        late.set()
        assert list(results) == [(calls[0], 0)]
        numbers = count()
        assert next(runner.map(Call(echo, number) for number in numbers)) == (0,)
        assert next(numbers) == 4
