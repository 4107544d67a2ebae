"""Heavy work runs in child processes: queries stay quick, and a crash there ends nothing else."""

import multiprocessing
import os
import signal
import threading
from collections.abc import Callable
from contextlib import AbstractContextManager, suppress
from multiprocessing.connection import Connection
from multiprocessing.process import BaseProcess
from typing import Any

import structlog

from allkin.core import logs
from allkin.core.errors import AllkinError
from allkin.core.files import NO_ROOM, DiskFull
from allkin.core.heap import give_back_memory, use_one_heap

log = structlog.get_logger()

NICENESS = 4  # queries come first, yet the work holds its own on a busy machine
STOP_SECONDS = 8

# Sets up a child, and yields the function that answers its calls.
Role = Callable[..., AbstractContextManager[Callable[..., Any]]]


class ChildError(AllkinError):
    """A child failed or died. The next call starts another."""


class Stopped(AllkinError):
    """A child was told to end, which says nothing about its work."""


class Child:
    """Serves one call at a time."""

    def __init__(self, role: Role, *arguments: Any) -> None:
        self._role = role
        self._arguments = arguments
        self._process: BaseProcess | None = None
        self._closed = False
        self._turn = threading.RLock()

    def start(self) -> None:
        """Unless it is running."""
        with self._turn:
            if self._closed:
                raise Stopped("The service is stopping.")
            if self._process and self._process.is_alive():
                return
            context = multiprocessing.get_context("spawn")
            self._pipe, far_end = context.Pipe()
            process = context.Process(
                target=_serve, args=(far_end, logs.style, self._role, self._arguments)
            )
            process.start()
            self._process = process
            far_end.close()
            self._receive()

    def call(self, *arguments: Any) -> Any:
        with self._turn:
            self.start()
            with suppress(ConnectionError):  # `_receive` says why
                self._pipe.send(arguments)
            return self._receive()

    def _receive(self) -> Any:
        assert self._process
        try:
            answer = self._pipe.recv()
        except (EOFError, ConnectionError):
            self._end()
            status = self._process.exitcode
            if self._closed or status in (0, -signal.SIGTERM):
                raise Stopped("The process doing the work was stopped.") from None
            cause = ", perhaps for lack of memory" if status == -signal.SIGKILL else ""
            answer = ChildError(f"The process doing the work ended with status {status}{cause}.")
        if isinstance(answer, ChildError | DiskFull):
            self._end()
            raise answer
        return answer

    def close(self) -> None:
        """From any thread. A call in progress fails."""
        self._closed = True
        self.rest()

    def rest(self) -> None:
        """End the process, which frees its memory until the next call."""
        if self._process:
            self._process.terminate()
            self._end()

    def _end(self) -> None:
        assert self._process
        self._process.join(STOP_SECONDS)
        self._process.kill()
        self._process.join()


def _serve(pipe: Connection, style: logs.Style, role: Role, arguments: tuple[Any, ...]) -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the parent decides what Ctrl-C means
    signal.signal(signal.SIGTERM, _interrupt_once)
    os.nice(NICENESS)
    use_one_heap()
    logs.configure(style)
    threading.Thread(target=_die_with_parent, daemon=True).start()
    try:
        with role(*arguments) as answer:
            pipe.send(None)
            while True:
                pipe.send(answer(*pipe.recv()))
                give_back_memory()
    except (KeyboardInterrupt, EOFError):
        return
    except DiskFull as error:
        failure: AllkinError = error
    except MemoryError:
        failure = ChildError("The process doing the work ran out of memory.")
    except (AllkinError, OSError) as error:
        full = isinstance(error, OSError) and error.errno in NO_ROOM
        failure = (DiskFull if full else ChildError)(str(error))
    except Exception as error:
        log.exception("Unexpected error")
        failure = ChildError(f"Unexpected error: {error!r}. The service's log has the details.")
    with suppress(ConnectionError):
        pipe.send(failure)


def _interrupt_once(*_: object) -> None:
    """systemd signals the parent and its children, and then the parent signals them again."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    raise KeyboardInterrupt


def _die_with_parent() -> None:
    """An orphan would keep the project's lock from the next service."""
    parent = multiprocessing.parent_process()
    assert parent
    parent.join()
    os._exit(1)
