"""One writer for a project. The kernel drops the lock with its holder, so none goes stale.

On a file system without `flock`, the holder's name in the file and the file's changing time stand
for the lock.
"""

import errno
import fcntl
import json
import os
import socket
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import IO, Any

from allkin.core.errors import AllkinError
from allkin.core.files import replacing, write_json

# `is_held` takes the lock for an instant, and a killed process takes a moment to let go of it.
PATIENCE_SECONDS = 1.0
HEARTBEAT_SECONDS = 2.0
_FRESH_SECONDS = 60  # allows for clocks that differ
_CLAIM_SECONDS = 0.3  # in which a rival's claim would show
_NO_FLOCK = (errno.ENOLCK, errno.ENOSYS, errno.EOPNOTSUPP)


def _try_lock(file: IO[bytes], kind: int) -> bool | None:
    """None if the file system has no locks."""
    try:
        fcntl.flock(file, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    except OSError as error:
        if error.errno not in _NO_FLOCK:
            raise
        return None
    return True


def _in_use(folder: Path, holder: str) -> AllkinError:
    return AllkinError(f"{folder} is in use by {holder}. Wait for it to end, or stop it.")


def _held_by_another(path: Path) -> AllkinError:
    return _in_use(path.parent, path.read_text(errors="replace") or "another process")


@contextmanager
def hold(path: Path) -> Iterator[None]:
    name = describe_writer(heartbeat()).encode()
    with ExitStack() as stack:
        file = _acquire(path)
        if file is None:
            stack.enter_context(_claim(path, name))
        else:
            stack.enter_context(file)
            if os.fstat(file.fileno()).st_nlink > 1:  # shared with a copy that `cp -al` made
                with replacing(path) as draft:
                    own = stack.enter_context(draft.open("a+b", buffering=0))
                    _try_lock(own, fcntl.LOCK_EX)
                file.close()
                file = own
            file.truncate(0)
            file.write(name)
        yield


def _acquire(path: Path) -> IO[bytes] | None:
    """The locked file, or None if it cannot be locked."""
    deadline = time.monotonic() + PATIENCE_SECONDS
    while True:
        file = path.open("a+b", buffering=0)
        with ExitStack() as stack:
            stack.enter_context(file)
            locked = _try_lock(file, fcntl.LOCK_EX)
            if locked is None:
                return None
            if locked and os.path.samestat(os.fstat(file.fileno()), path.stat()):
                stack.pop_all()
                return file
        if time.monotonic() > deadline:
            raise _held_by_another(path)
        time.sleep(0.05)


def _last_beat(path: Path) -> float | None:
    """The time of a fresh claim. Opening the file makes NFS fetch it."""
    with path.open("rb") as file:
        facts = os.fstat(file.fileno())
    fresh = facts.st_size and time.time() - facts.st_mtime < _FRESH_SECONDS
    return facts.st_mtime if fresh else None


@contextmanager
def _claim(path: Path, name: bytes) -> Iterator[None]:
    if seen := _last_beat(path):
        time.sleep(2.5 * HEARTBEAT_SECONDS)
        if _last_beat(path) not in (seen, None):
            raise _held_by_another(path)
    with replacing(path) as draft:
        draft.write_bytes(name)
    time.sleep(_CLAIM_SECONDS)
    if path.read_bytes() != name:
        raise _held_by_another(path)
    try:
        with _beating(lambda: os.utime(path)):
            yield
    finally:
        path.write_bytes(b"")


@contextmanager
def _beating(beat: Callable[[], None]) -> Iterator[None]:
    ended = threading.Event()

    def repeat() -> None:
        while not ended.wait(HEARTBEAT_SECONDS):
            with suppress(OSError):
                beat()

    thread = threading.Thread(target=repeat, name="heartbeat", daemon=True)
    thread.start()
    try:
        yield
    finally:
        ended.set()
        thread.join()


@contextmanager
def announcing(path: Path, stage: str) -> Iterator[None]:
    """Keep status.json fresh during work that has no progress to show."""

    def beat() -> None:
        write_json(path, {"stage": stage} | heartbeat())

    beat()
    try:
        with _beating(beat):
            yield
    finally:
        with suppress(OSError):
            write_json(path, heartbeat(ended=True))


def is_held(path: Path) -> bool:
    if not path.exists():
        return False
    with path.open("rb") as file:
        locked = _try_lock(file, fcntl.LOCK_SH)
    return bool(_last_beat(path)) if locked is None else not locked


def heartbeat(*, ended: bool = False) -> dict[str, Any]:
    """What a writer puts in status.json about itself."""
    return {"pid": os.getpid(), "host": socket.gethostname(), "time": time.time(), "ended": ended}


def read_status(path: Path) -> dict[str, Any]:
    """It only reports on a writer, so one that cannot be read counts as none."""
    with suppress(FileNotFoundError, ValueError):
        status, sample = json.loads(path.read_bytes()), heartbeat()
        if isinstance(status, dict) and all(type(status.get(k)) is type(sample[k]) for k in sample):
            return status
    return {}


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
    status = read_status(path)
    if is_distant_writer(status):
        time.sleep(2.5 * HEARTBEAT_SECONDS)
        later = read_status(path)
        if later != status and is_distant_writer(later):
            raise _in_use(path.parent, describe_writer(later))
