"""allkin on a Dask cluster: a worker inside each of Dask's, and pair tasks as futures.

Searches go over ZeroMQ as they do anywhere, since they need broadcasts and shards. Pair tasks carry
their own sequences, so Dask places and retries them.
"""

import hashlib
import threading
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from typing import Any, Self

import zmq
from distributed import Client, Future, KilledWorker, WorkerPlugin, get_worker

from allkin.align.pairs import AlignedPairs
from allkin.core import logs
from allkin.core.errors import AllkinError
from allkin.launch.options import WORKER_WAIT_SECONDS
from allkin.master.results import Assembly, TaskFailedError
from allkin.master.scheduler import MOST_STRIKES
from allkin.protocol.codec import decode, encode
from allkin.protocol.connection import Connection
from allkin.protocol.messages import HEARTBEAT_SECONDS, RELEASE, Align, Failure, Result, Welcome
from allkin.protocol.tasks import PairTask
from allkin.worker.orders import Order
from allkin.worker.remote import process_name
from allkin.worker.runner import AlignerFactory, Aligns, answer, prepare
from allkin.worker.worker import Worker


class Resident(WorkerPlugin):
    """What lives in each Dask worker, present or future, while the run lasts."""

    def __init__(self, connection: Connection, welcome: Welcome, factory: AlignerFactory) -> None:
        # One name for each project, so that a resumed run replaces what a killed one left.
        self.name = (
            "allkin-" + hashlib.sha256(connection.master_public_key.encode()).hexdigest()[:8]
        )
        self._connection, self._welcome, self._factory = connection, welcome, factory
        self._release = RELEASE

    def setup(self, worker: Any) -> None:
        logs.configure_for_library()
        self._lock = threading.Lock()
        self._aligner: Aligns | None = None
        self._threads = worker.state.nthreads
        self._worker = Worker(process_name(), self._threads, lambda *_, **__: self.aligner())
        self._thread = threading.Thread(target=self._serve, name="allkin", daemon=True)
        self._thread.start()

    def teardown(self, worker: Any) -> None:
        self._worker.stop()
        self._thread.join()

    def aligner(self) -> Aligns:
        if self._release != RELEASE:
            raise AllkinError(f"The master runs allkin {self._release} and a worker {RELEASE}.")
        with self._lock:
            self._aligner = self._aligner or prepare(self._factory, self._welcome, self._threads)
            return self._aligner

    def _serve(self) -> None:
        patience = WORKER_WAIT_SECONDS / HEARTBEAT_SECONDS
        with zmq.Context() as context:
            self._worker.serve(context, self._connection, lambda silence: silence > patience)


def align_pairs(resident: str, encoded: bytes) -> list[bytes]:
    """The body of a future. It raises if the task fails, so that Dask tries again."""
    message = decode(encoded)
    assert isinstance(message, Align)
    pieces = answer(get_worker().plugins[resident].aligner(), Order(message, received=0))
    if isinstance(failure := decode(pieces[0]), Failure):
        raise AllkinError(failure.error)
    return pieces


class DaskPairs:
    """A PairRunner. The resident is installed from entering to leaving its `with` block."""

    def __init__(
        self,
        client: Client,
        resident: Resident,
        deliver: Callable[[int, AlignedPairs | Exception], None],
    ) -> None:
        self._client, self._resident, self._deliver = client, resident, deliver
        self._futures: dict[int, Future] = {}

    def __enter__(self) -> Self:
        try:
            self._client.register_plugin(self._resident)
        except ImportError as error:
            self.__exit__()
            raise AllkinError(f"Install allkin on the Dask cluster too: {error}") from error
        return self

    def __exit__(self, *_: object) -> None:
        if self._client.status != "running":
            return
        # The public method has no time limit, and a worker may be frozen. A resident that is not
        # removed ends by itself.
        with suppress(Exception):
            self._client.sync(
                self._client._unregister_worker_plugin, self._resident.name, callback_timeout=10
            )

    def submit(self, ticket: int, task: PairTask) -> None:
        future = self._futures[ticket] = self._client.submit(
            align_pairs,
            self._resident.name,
            encode(Align.of(ticket, task)),
            key=f"allkin_pairs-{ticket}",
            retries=MOST_STRIKES - 1,
        )
        future.add_done_callback(partial(self._collect, ticket, task))

    def withdraw(self, tickets: list[int]) -> None:
        for ticket in tickets:
            if future := self._futures.pop(ticket, None):
                future.release()

    def _collect(self, ticket: int, task: PairTask, future: Future) -> None:
        if self._futures.pop(ticket, None) is None:
            return
        try:
            assembly = Assembly(task)
            for piece in map(decode, future.result()):
                if isinstance(piece, Result) and (found := assembly.add(piece)):
                    self._deliver(ticket, found)
        except KilledWorker:
            self._deliver(ticket, TaskFailedError(task, "killed every Dask worker that ran it"))
        except AllkinError as error:
            self._deliver(ticket, TaskFailedError(task, f"failed on Dask ({error})"))
        except Exception as error:
            self._deliver(ticket, cluster_lost(error))
        finally:
            future.release()


def cluster_lost(error: BaseException) -> AllkinError:
    return AllkinError(f"The Dask cluster failed: {error!r}. The same command resumes the run.")
