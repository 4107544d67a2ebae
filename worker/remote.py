"""A worker in a process of its own, which finds its master through the connection file."""

import os
import secrets
import socket
import time
from pathlib import Path

import structlog
import zmq

from allkin.core.errors import AllkinError
from allkin.protocol.alignment import AlignerSettings
from allkin.protocol.connection import Connection
from allkin.protocol.host import Host
from allkin.protocol.messages import HEARTBEAT_SECONDS
from allkin.worker.runner import AlignerFactory, Capacity, prepare
from allkin.worker.worker import Worker

log = structlog.get_logger()

_BEATS_UNTIL_WARNING = 10


def process_name() -> str:
    """Unique even among the restarts of a container, which keep the host name and process id."""
    return f"{socket.gethostname()}:{os.getpid()}:{secrets.token_hex(2)}"


def work(
    path: Path, *, capacity: Capacity, wait: float, factory: AlignerFactory, alive_file: Path | None
) -> None:
    """Serve the file's master until its run ends. Give up after `wait` seconds without one.

    The file is read again whenever the master is silent: it may be left over from an earlier run,
    and a restarted master may have moved.
    """
    name, patience = process_name(), wait / HEARTBEAT_SECONDS
    at_start = _read(path)
    connection = _await_file(path, wait)
    silence = 0

    def welcomed(settings: AlignerSettings) -> Host:
        if alive_file:  # at once, and not a heartbeat later
            alive_file.touch()
        return prepare(factory, capacity, settings)

    def gives_up(silent_beats: int) -> bool:
        nonlocal silence
        silence = silent_beats
        if silence == 0 and alive_file:
            alive_file.touch()
        if silence == _BEATS_UNTIL_WARNING:
            log.warning("no answer from the master", gives_up_after_seconds=wait)
        return silence > 0 and (silence > patience or _read(path) not in (None, connection))

    # A file that already said "ended" may be waiting for the next run.
    while not connection.ended or connection == at_start:
        log.info("connecting", master=connection.tasks, worker=name, threads=capacity.threads)
        with zmq.Context() as context:
            worker = Worker(name, capacity.threads, capacity.memory, welcomed)
            if worker.serve(context, connection, gives_up):
                break
        if silence <= patience:
            connection = _read(path) or connection
        elif connection.ended:
            break
        else:
            raise AllkinError(
                f"No answer from the master at {connection.tasks} in {wait:g} s. Check that it "
                "runs, that this host can reach it, and that the connection file is its own."
            )
    log.info("the run has ended")


def _await_file(path: Path, wait: float) -> Connection:
    deadline = time.monotonic() + wait
    if not path.exists():
        log.info("waiting for the connection file", path=str(path))
    while (connection := _read(path)) is None:
        if time.monotonic() > deadline:
            raise AllkinError(f"{path} did not appear in {wait:g} s. Start `allkin run --listen`.")
        time.sleep(HEARTBEAT_SECONDS / 4)
    return connection


def _read(path: Path) -> Connection | None:
    try:
        # A file that is being copied in exists before it has its content.
        return Connection.read(path) if path.stat().st_size else None
    except FileNotFoundError:
        return None
