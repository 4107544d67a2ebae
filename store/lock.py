"""One writer for a project. The kernel drops the lock with its holder, so none goes stale."""

import fcntl
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from allkin.core.errors import AllkinError
from allkin.core.files import read_if_present

# `is_held` takes the lock for an instant, and a killed process takes a moment to let go of it.
PATIENCE_SECONDS = 1.0
HEARTBEAT_SECONDS = 2.0
_FRESH_SECONDS = 60  # allows for clocks that differ


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def _in_use(folder: Path, holder: str) -> AllkinError:
    return AllkinError(f"{folder} is in use by {holder}. Wait for it to end, or stop it.")


@contextmanager
def hold(path: Path) -> Iterator[None]:
    with path.open("a+b", buffering=0) as file:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not _try_lock(file.fileno(), fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise _in_use(path.parent, path.read_text() or "another process")
            time.sleep(0.05)
        file.truncate(0)
        file.write(describe_writer(heartbeat()).encode())
        yield


def is_held(path: Path) -> bool:
    if not path.exists():
        return False
    with path.open("rb") as file:
        return not _try_lock(file.fileno(), fcntl.LOCK_SH)


def heartbeat(*, ended: bool = False) -> dict[str, Any]:
    """What a writer puts in status.json about itself."""
    return {"pid": os.getpid(), "host": socket.gethostname(), "time": time.time(), "ended": ended}


def describe_writer(status: dict[str, Any]) -> str:
    return f"process {status['pid']} on {status['host']}"


def is_distant_writer(status: dict[str, Any]) -> bool:
    """Some cluster file systems keep locks to one node. There only its heartbeat shows a writer."""
    return bool(
        status
        and status["host"] != socket.gethostname()
        and not status["ended"]
        and time.time() - status["time"] < _FRESH_SECONDS
    )


def refuse_distant_writer(path: Path) -> None:
    """A recent heartbeat may be a killed writer's last, so wait to see whether another follows."""
    status = read_if_present(path)
    if is_distant_writer(status):
        time.sleep(2.5 * HEARTBEAT_SECONDS)
        later = read_if_present(path)
        if later != status and is_distant_writer(later):
            raise _in_use(path.parent, describe_writer(later))
