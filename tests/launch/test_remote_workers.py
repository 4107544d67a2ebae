"""Workers over TCP on loopback, as threads with a toy aligner. Kills are in test_faults.py."""

import socket
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import replace

import msgpack
import numpy as np
import pytest
import zmq
from structlog.testing import capture_logs
from toy import Toy, check_run, doubled, eventually, lone_task, toy_workers

from allkin.core.errors import AllkinError
from allkin.master import broker, holdings
from allkin.protocol import messages, sockets
from allkin.protocol.calls import Call, Shared
from allkin.protocol.codec import decode, encode
from allkin.protocol.connection import Connection, new_secret_key, public_key
from allkin.protocol.limits import FRAME_BYTES
from allkin.protocol.values import pack
from allkin.worker import relay, remote, worker
from allkin.worker.runner import Capacity


def hello(name="stranger", threads=1, release=messages.RELEASE, **more):
    return encode(messages.Hello(release, name, threads, 10**9, **more))


def result(ticket, value):
    return encode(messages.Result(ticket, 0.0), pack(value))


@pytest.fixture(autouse=True)
def quick_heartbeats(monkeypatch):
    for module in (sockets, remote):
        monkeypatch.setattr(module, "HEARTBEAT_SECONDS", 0.05)
    monkeypatch.setattr(broker, "SILENT_BEATS_UNTIL_LOST", 400)


@pytest.fixture
def start_worker(tmp_path):
    with ThreadPoolExecutor(8) as pool:

        def start(path=tmp_path / "connect.json", factory=Toy, wait=20, alive_file=None):
            options = {"wait": wait, "factory": factory, "alive_file": alive_file}
            return pool.submit(remote.work, path, capacity=Capacity.of(2), **options)

        yield start


def master(folder, **options):
    return toy_workers(folder, **{"listen": "127.0.0.1", "workers": 0, "threads": 1} | options)


@contextmanager
def client(connection):
    keys = connection.master_public_key, connection.worker_secret_key
    with zmq.Context() as context, sockets.client_socket(context, connection.tasks, *keys) as tasks:
        tasks.rcvtimeo, tasks.sndtimeo = 20_000, 1000
        tasks.connect(connection.tasks)
        yield tasks


def receive(tasks, kind):
    while not isinstance(message := decode(tasks.recv_multipart())[0], kind):
        pass
    return message


def ready(runner):
    return sum(entry["threads"] > 0 for entry in runner.roster()["workers"])


def test_workers_join_before_and_after_the_master_and_leave_with_it(tmp_path, start_worker):
    early = start_worker(alive_file=tmp_path / "alive")
    with master(tmp_path) as runner:
        check_run(runner)
        late = start_worker()
        eventually(lambda: runner.slots == 4 and (tmp_path / "alive").exists())
        check_run(runner)
        for name in ("connect.json", "master.key"):
            assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600
    assert early.result() is late.result() is None


def test_a_copy_of_the_file_serves_the_next_run(tmp_path, start_worker):
    with master(tmp_path):
        pass
    (tmp_path / "copy.json").write_bytes((tmp_path / "connect.json").read_bytes())
    waiting = start_worker(tmp_path / "copy.json")
    with master(tmp_path) as runner:
        check_run(runner)
    waiting.result()


def test_a_waiting_worker_follows_a_master_that_moved(tmp_path, start_worker):
    with master(tmp_path):
        pass
    waiting = start_worker()
    with master(tmp_path, listen="127.0.0.2") as runner:
        check_run(runner)
    waiting.result()


def test_the_advertised_address_can_differ(tmp_path, start_worker):
    with master(tmp_path, advertise="localhost") as runner:
        assert Connection.read(tmp_path / "connect.json").tasks.startswith("tcp://localhost:")
        start_worker()
        check_run(runner)


def test_a_worker_without_a_master_gives_up(tmp_path, start_worker):
    with pytest.raises(AllkinError, match=r"did not appear in 0\.2 s"):
        start_worker(wait=0.2).result()
    with master(tmp_path):
        connection = Connection.read(tmp_path / "connect.json")
    start_worker(wait=0.2).result()  # the file says that the run has ended
    connection.write(tmp_path / "connect.json")
    with pytest.raises(AllkinError, match=f"No answer from the master at {connection.tasks}"):
        start_worker(wait=0.2).result()


@pytest.mark.parametrize("text", ["[]", "{", '{"tasks": "tcp://a:1"}'])
def test_a_bad_connection_file_is_named(tmp_path, start_worker, text):
    (tmp_path / "connect.json").write_text(text)
    with pytest.raises(AllkinError, match=r"connect\.json is not a connection file"):
        start_worker().result()


def test_a_taken_port_is_named(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        address = f"127.0.0.1:{taken.getsockname()[1]}"
        with (
            pytest.raises(AllkinError, match=f"Cannot listen on {address}: Address already in use"),
            master(tmp_path, listen=address),
        ):
            pass


@pytest.mark.parametrize("key", ["worker_secret_key", "master_public_key", None])
def test_a_wrong_key_hears_nothing_and_is_not_heard(tmp_path, key):
    with master(tmp_path) as runner, ThreadPoolExecutor() as pool:
        right = Connection.read(tmp_path / "connect.json")
        wrong = replace(right, **{key: new_secret_key()} if key else {"master_public_key": ""})
        with client(wrong) as tasks, client(right) as honest:
            outcome = pool.submit(runner.call, lone_task())
            honest.send_multipart(hello())
            ticket = receive(honest, messages.Task).ticket
            for frames in (hello(), result(ticket, "wrong")):
                sockets.send(tasks, frames)  # the connection may be refused at any moment
            assert not tasks.poll(300)
            assert len(runner.roster()["workers"]) == 1
            honest.send_multipart(result(ticket, "right"))
            assert outcome.result() == "right"


@pytest.fixture
def sent_by_master(monkeypatch):
    """The size of each block that it sends."""
    sizes, send = [], broker.Broker._send

    def watched(self, session, message, value=()):
        if isinstance(message, messages.Delivery):
            sizes.append(sum(map(len, value)))
        return send(self, session, message, value)

    monkeypatch.setattr(broker.Broker, "_send", watched)
    return sizes


def double_everywhere(runner):
    numbers = np.arange(FRAME_BYTES // 4)
    shared = Shared(numbers)
    results = list(runner.map(Call(doubled, shared) for _ in range(runner.slots)))
    assert all(np.array_equal(each, 2 * numbers) for each in results)


def test_workers_pass_large_blocks_on(tmp_path, start_worker, sent_by_master, monkeypatch):
    monkeypatch.setattr(holdings, "STEP_SECONDS", 60)
    with master(tmp_path) as runner:
        for _ in range(5):
            start_worker()
        eventually(lambda: ready(runner) == 5)
        double_everywhere(runner)
    assert len(sent_by_master) == 2  # how to align, and the numbers


def test_the_master_supplies_workers_that_cannot_reach_each_other(
    tmp_path, start_worker, sent_by_master, monkeypatch
):
    monkeypatch.setattr(holdings, "STEP_SECONDS", 0.01)
    monkeypatch.setattr(relay.Relay, "answer_requests", lambda *_: None)
    with master(tmp_path) as runner:
        for _ in range(2):
            start_worker()
        eventually(lambda: ready(runner) == 2)
        double_everywhere(runner)
    assert sum(size > 4_000_000 for size in sent_by_master) >= 3


def test_a_worker_gives_blocks_only_to_those_with_the_key(tmp_path, start_worker):
    with master(tmp_path) as runner:
        start_worker()
        eventually(lambda: ready(runner) == 1)
        connection = Connection.read(tmp_path / "connect.json")
        with client(connection) as tasks:
            tasks.send_multipart(hello(ready=False, endpoint=connection.tasks))
            referral = receive(tasks, messages.Referral)
        assert referral.endpoint.startswith("tcp://127.0.0.1:")
        key = connection.worker_secret_key
        for secret, patience in ((key, 20_000), (new_secret_key(), 300)):
            with client(Connection(referral.endpoint, public_key(key), secret)) as other:
                sockets.send(other, encode(messages.Fetch(referral.block)))
                assert bool(other.poll(patience)) == (secret == key)


def test_a_host_name_with_only_an_ipv6_address(tmp_path, start_worker, monkeypatch):
    try:
        socket.create_server(("::1", 0), family=socket.AF_INET6).close()
    except OSError:
        pytest.skip("needs IPv6 on loopback")
    resolve = socket.getaddrinfo
    monkeypatch.setattr(
        socket, "getaddrinfo", lambda host, *a, **k: resolve(host.replace("six", "::1"), *a, **k)
    )
    with master(tmp_path, listen="six", advertise="[::1]") as runner:
        start_worker(), start_worker()
        eventually(lambda: ready(runner) == 2)
        check_run(runner)
        with sockets.client_socket(
            zmq.Context.instance(), "tcp://six:1", *[new_secret_key()] * 2
        ) as unused:
            assert unused.ipv6


def test_a_worker_with_a_wrong_key_is_told(tmp_path, start_worker):
    with master(tmp_path):
        right = Connection.read(tmp_path / "connect.json")
        replace(right, worker_secret_key=new_secret_key()).write(tmp_path / "wrong.json")
        with pytest.raises(AllkinError, match="refused this worker's key"):
            start_worker(tmp_path / "wrong.json").result()


def test_other_versions_are_refused(tmp_path, start_worker, monkeypatch):
    with master(tmp_path) as runner:
        with client(Connection.read(tmp_path / "connect.json")) as tasks:
            tasks.send(msgpack.packb([99, "Hello", {}]))
            assert "protocol version 99" in receive(tasks, messages.Dismissal).reason
        for data, message in (
            ([msgpack.packb([99, "Hello", {}])], "protocol version 99"),
            (hello(release="0.0.1"), r"and the worker 0\.0\.1\. Install"),
        ):
            monkeypatch.setattr(worker, "encode", lambda *_, data=data, **__: data)
            with pytest.raises(AllkinError, match=message):
                start_worker().result()
        assert not runner.roster()["workers"]


def test_malformed_and_oversized_messages_stop_nothing(tmp_path):
    nonsense = [
        [b""],
        [b"\xc1"],
        [*hello(), b"more"],
        [msgpack.packb([1, "Result", {"ticket": None}])],
        hello(threads=10**9),
        hello("\x1b[2J"),
        *map(encode, (messages.Fetch("x"), messages.Returned(1), messages.Dismissal())),
        [b"\0" * (FRAME_BYTES + 100)],
    ]
    with capture_logs() as events, master(tmp_path, workers=1) as runner:
        connection = Connection.read(tmp_path / "connect.json")
        for frames in nonsense:
            with client(connection) as tasks:
                tasks.send_multipart(hello())
                receive(tasks, messages.Ping)

                def interfere(done, frames=frames):
                    if done == 0:
                        tasks.send_multipart(frames)
                        tasks.send_multipart(encode(messages.Goodbye()))

                check_run(runner, rounds=2, between=interfere)
                eventually(lambda: len(runner.roster()["workers"]) == 1)
    reasons = [event["reason"] for event in events if event["event"] == "worker lost"]
    assert reasons == ["it broke the protocol"] * 6 + ["its connection closed"]


def test_a_silent_worker_is_dropped_and_can_come_back(tmp_path, monkeypatch):
    monkeypatch.setattr(broker, "SILENT_BEATS_UNTIL_LOST", 10)
    with (
        master(tmp_path) as runner,
        ThreadPoolExecutor() as pool,
        client(Connection.read(tmp_path / "connect.json")) as tasks,
    ):
        outcome = pool.submit(list, runner.run([lone_task()]))
        tasks.send_multipart(hello())
        ticket = receive(tasks, messages.Task).ticket
        eventually(lambda: not runner.roster()["workers"])
        tasks.send_multipart(hello())
        assert receive(tasks, messages.Task).ticket == ticket
        tasks.send_multipart(result(ticket, 0))
        assert len(outcome.result()) == 1


def test_a_slow_worker_does_not_hold_up_the_run(tmp_path, start_worker):
    release = threading.Event()

    class Stuck(Toy):
        def add(self, *task):
            release.wait()
            return super().add(*task)

    with master(tmp_path) as runner:
        start_worker(factory=Stuck)
        start_worker()
        eventually(lambda: runner.slots == 4)
        check_run(runner)
        release.set()
        check_run(runner)
