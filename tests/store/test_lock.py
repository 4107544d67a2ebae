import errno
import fcntl
import json
import os
import time

import pytest

import allkin
from allkin.core.errors import AllkinError
from allkin.store import lock
from allkin.store.project import Project


@pytest.fixture(autouse=True)
def quick(monkeypatch):
    for name in ("PATIENCE_SECONDS", "HEARTBEAT_SECONDS", "_CLAIM_SECONDS"):
        monkeypatch.setattr(lock, name, 0.05)


def test_writer_on_a_host_with_its_own_locks_is_seen_until_it_dies(tmp_path, monkeypatch):
    def beat(*_):
        (tmp_path / "status.json").write_text(json.dumps(lock.heartbeat() | {"host": "far"}))

    with Project.open(tmp_path):
        beat()
    monkeypatch.setattr(time, "sleep", beat)
    with pytest.raises(AllkinError, match=r"in use by process \d+ on far"), Project.open(tmp_path):
        pass
    monkeypatch.setattr(time, "sleep", lambda _: None)
    with Project.open(tmp_path) as project:
        assert project.release.number == 0


@pytest.mark.parametrize("number", [errno.ENOLCK, errno.ENOSYS])
def test_without_flock_the_heartbeat_serves(tmp_path, monkeypatch, number):
    def unsupported(*_):
        raise OSError(number, os.strerror(number))

    monkeypatch.setattr(fcntl, "flock", unsupported)
    monkeypatch.setattr(lock, "HEARTBEAT_SECONDS", 0.3)
    with Project.open(tmp_path):
        assert allkin.status(tmp_path)["state"] == "running"
        with pytest.raises(AllkinError, match="in use by process"), Project.open(tmp_path):
            pass
    assert allkin.status(tmp_path)["state"] == "empty"
    (tmp_path / "project.lock").write_text("a process that was killed")
    with Project.open(tmp_path):
        assert str(os.getpid()) in (tmp_path / "project.lock").read_text()


@pytest.mark.parametrize("text", ["", "[]", "{}", '{"host": "far", "time": "\\u0000"}', "\0\0"])
def test_an_unreadable_status_is_ignored(tmp_path, text):
    with Project.open(tmp_path):
        (tmp_path / "status.json").write_text(text)
    assert allkin.status(tmp_path)["state"] == "empty"
    with Project.open(tmp_path):
        assert allkin.status(tmp_path)["state"] == "running"


def test_a_hard_linked_lock_is_not_shared(tmp_path):
    (tmp_path / "one").touch()
    os.link(tmp_path / "one", tmp_path / "other")
    with lock.hold(tmp_path / "one"):
        assert lock.is_held(tmp_path / "one")
        assert not lock.is_held(tmp_path / "other")


def test_only_the_services_own_writer_may_open_its_project(tmp_path):
    (tmp_path / "service").mkdir()
    with lock.hold(tmp_path / "service" / "lock"):
        with pytest.raises(AllkinError, match="in use by its service"), Project.open(tmp_path):
            pass
        with Project.open(tmp_path, served=True) as project:
            assert project.release.number == 0
