"""Workers over TCP on loopback, as threads with a toy aligner. Kills are in test_faults.py."""

import socket
import stat
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import replace

import msgpack
import pytest
import zmq
from structlog.testing import capture_logs
from toy import Toy, check_run, eventually, expected, pair_task, sequences, toy_workers

from allkin.core.errors import AllkinError
from allkin.master import broker
from allkin.protocol import messages, sockets
from allkin.protocol.codec import decode, encode
from allkin.protocol.connection import Connection, new_secret_key
from allkin.protocol.limits import LIMIT_TO_MASTER
from allkin.protocol.tasks import Block
from allkin.worker import remote, worker

HELLO = encode(messages.Hello(messages.RELEASE, "stranger", 1))


@pytest.fixture(autouse=True)
def quick_heartbeats(monkeypatch):
    for module in (sockets, remote):
        monkeypatch.setattr(module, "HEARTBEAT_SECONDS", 0.05)
    monkeypatch.setattr(broker, "SILENT_BEATS_UNTIL_LOST", 400)


@pytest.fixture
def start_worker(tmp_path):
    with ThreadPoolExecutor() as pool:

        def start(path=tmp_path / "connect.json", factory=Toy, wait=20, alive_file=None):
            options = {"threads": 2, "wait": wait, "factory": factory, "alive_file": alive_file}
            return pool.submit(remote.work, path, **options)

        yield start


def master(folder, **options):
    return toy_workers(folder, **{"listen": "127.0.0.1", "workers": 0, "threads": 1} | options)


@contextmanager
def client(connection):
    with zmq.Context() as context:
        tasks, broadcasts = sockets.worker_sockets(context, connection)
        with tasks, broadcasts:
            tasks.rcvtimeo, tasks.sndtimeo = 20_000, 1000
            broadcasts.connect(connection.broadcasts)
            tasks.connect(connection.tasks)
            yield tasks, broadcasts


def receive(tasks, kind):
    while not isinstance(message := decode(tasks.recv()), kind):
        pass
    return message


def test_workers_join_before_and_after_the_master_and_leave_with_it(tmp_path, start_worker):
    early = start_worker(alive_file=tmp_path / "alive")
    with master(tmp_path) as executor:
        check_run(executor)
        late = start_worker()
        eventually(lambda: executor.slots == 4 and (tmp_path / "alive").exists())
        check_run(executor)
        for name in ("connect.json", "master.key"):
            assert stat.S_IMODE((tmp_path / name).stat().st_mode) == 0o600
    assert early.result() is late.result() is None


def test_a_copy_of_the_file_serves_the_next_run(tmp_path, start_worker):
    with master(tmp_path):
        pass
    (tmp_path / "copy.json").write_bytes((tmp_path / "connect.json").read_bytes())
    waiting = start_worker(tmp_path / "copy.json")
    with master(tmp_path) as executor:
        check_run(executor)
    waiting.result()


def test_a_waiting_worker_follows_a_master_that_moved(tmp_path, start_worker):
    with master(tmp_path):
        pass
    waiting = start_worker()
    with master(tmp_path, listen="127.0.0.2") as executor:
        check_run(executor)
    waiting.result()


def test_the_advertised_address_can_differ(tmp_path, start_worker):
    with master(tmp_path, advertise="localhost") as executor:
        assert Connection.read(tmp_path / "connect.json").tasks.startswith("tcp://localhost:")
        start_worker()
        check_run(executor)


def test_a_worker_without_a_master_gives_up(tmp_path, start_worker):
    with pytest.raises(AllkinError, match=r"did not appear in 0\.2 s"):
        start_worker(wait=0.2).result()
    with master(tmp_path):
        connection = Connection.read(tmp_path / "connect.json")
    start_worker(wait=0.2).result()  # the file says that the run has ended
    connection.write(tmp_path / "connect.json")
    with pytest.raises(AllkinError, match=f"No answer from the master at {connection.tasks}"):
        start_worker(wait=0.2).result()


@pytest.mark.parametrize("text", ["[]", "{", '{"tasks": "tcp://a:1", "broadcasts": "tcp://a:2"}'])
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
    with master(tmp_path) as executor, ThreadPoolExecutor() as pool:
        right = Connection.read(tmp_path / "connect.json")
        wrong = replace(right, **{key: new_secret_key()} if key else {"master_public_key": ""})
        with client(wrong) as (tasks, broadcasts), client(right) as (honest, honest_broadcasts):
            task = pair_task()
            outcome = pool.submit(list, executor.run([task]))
            honest.send(HELLO)
            ticket, pairs = receive(honest, messages.Align).ticket, expected(task).pairs
            for data in (HELLO, encode(messages.Result(ticket, 0, 0, pairs[:0], {}, 0.0))):
                with suppress(zmq.Again):  # the connection may be refused at any moment
                    tasks.send(data, zmq.NOBLOCK)
            while not honest_broadcasts.poll(100):
                executor.publish(Block(sequences(5)))
            assert not tasks.poll(300)
            assert not broadcasts.poll(0)
            assert len(executor.roster()["workers"]) == 1
            honest.send(encode(messages.Result(ticket, 0, len(pairs), pairs, {}, 0.0)))
            assert len(outcome.result()[0][1].pairs) == len(pairs) > 0


def test_a_worker_with_a_wrong_key_is_told(tmp_path, start_worker):
    with master(tmp_path):
        right = Connection.read(tmp_path / "connect.json")
        replace(right, worker_secret_key=new_secret_key()).write(tmp_path / "wrong.json")
        with pytest.raises(AllkinError, match="refused this worker's key"):
            start_worker(tmp_path / "wrong.json").result()


def test_other_versions_are_refused(tmp_path, start_worker, monkeypatch):
    with master(tmp_path) as executor:
        with client(Connection.read(tmp_path / "connect.json")) as (tasks, _):
            tasks.send(msgpack.packb([99, "Hello", {}]))
            assert "protocol version 99" in receive(tasks, messages.Dismissal).reason
        for data, message in (
            (msgpack.packb([99, "Hello", {}]), "protocol version 99"),
            (encode(messages.Hello("0.0.1", "old", 1)), r"and the worker 0\.0\.1\. Install"),
        ):
            monkeypatch.setattr(worker, "encode", lambda _, data=data: data)
            with pytest.raises(AllkinError, match=message):
                start_worker().result()
        assert not executor.roster()["workers"]


def test_malformed_and_oversized_messages_stop_nothing(tmp_path):
    nonsense = [
        [b""],
        [b"\xc1"],
        [HELLO, b"more"],
        [msgpack.packb([1, "Result", {"ticket": None}])],
        [encode(messages.Hello(messages.RELEASE, "greedy", 10**9))],
        [encode(messages.Hello(messages.RELEASE, "\x1b[2J", 1))],
        *([encode(m)] for m in (messages.Fetch("x"), messages.Returned(1), messages.Dismissal())),
        [b"\0" * (LIMIT_TO_MASTER + 1)],
    ]
    with capture_logs() as events, master(tmp_path, workers=1) as executor:
        connection = Connection.read(tmp_path / "connect.json")
        for frames in nonsense:
            with client(connection) as (tasks, _):
                tasks.send(HELLO)
                receive(tasks, messages.Ping)

                def interfere(done, frames=frames):
                    if done == 0:
                        tasks.send_multipart(frames)
                        tasks.send(encode(messages.Goodbye()))

                check_run(executor, rounds=2, between=interfere)
                eventually(lambda: len(executor.roster()["workers"]) == 1)
    reasons = [event["reason"] for event in events if event["event"] == "worker lost"]
    assert reasons == ["it broke the protocol"] * 6 + ["its connection closed"]


def test_a_silent_worker_is_dropped_and_can_come_back(tmp_path, monkeypatch):
    monkeypatch.setattr(broker, "SILENT_BEATS_UNTIL_LOST", 10)
    with (
        master(tmp_path) as executor,
        ThreadPoolExecutor() as pool,
        client(Connection.read(tmp_path / "connect.json")) as (tasks, _),
    ):
        outcome = pool.submit(list, executor.run([pair_task()]))
        tasks.send(HELLO)
        ticket = receive(tasks, messages.Align).ticket
        eventually(lambda: not executor.roster()["workers"])
        tasks.send(HELLO)
        assert receive(tasks, messages.Align).ticket == ticket
        tasks.send(encode(messages.Result(ticket, 0, 0, expected(pair_task()).pairs[:0], {}, 0.0)))
        assert len(outcome.result()) == 1


def test_a_slow_worker_does_not_hold_up_the_run(tmp_path, start_worker):
    release = threading.Event()

    class Stuck(Toy):
        def _pairs(self, *task):
            release.wait()
            return super()._pairs(*task)

    with master(tmp_path) as executor:
        start_worker(factory=Stuck)
        start_worker()
        eventually(lambda: executor.slots == 4)
        check_run(executor)
        assert sorted(entry["done"] for entry in executor.roster()["workers"])[0] == 0
        release.set()
        check_run(executor)
