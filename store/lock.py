"""One writer for a project. The kernel drops the lock with its holder, so none goes stale."""

import fcntl
import os
import socket
import time
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from allkin.align.errors import AllkinError

# `is_held` takes the lock for an instant, and a killed process takes a moment to let go of it.
PATIENCE_SECONDS = 1.0


def _try_lock(descriptor: int, kind: int) -> bool:
    try:
        fcntl.flock(descriptor, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def hold(path: Path) -> Iterator[None]:
    with path.open("a+b", buffering=0) as file:
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not _try_lock(file.fileno(), fcntl.LOCK_EX):
            if time.monotonic() > deadline:
                raise AllkinError(
                    f"{path.parent} is in use by {path.read_text() or 'another process'}. "
                    "Wait for it to end, or stop it."
                )
            time.sleep(0.05)
        file.truncate(0)
        file.write(f"process {os.getpid()} on {socket.gethostname()}".encode())
        yield


def is_held(path: Path) -> bool:
    if not path.exists():
        return False
    with path.open("rb") as file:
        return not _try_lock(file.fileno(), fcntl.LOCK_SH)
