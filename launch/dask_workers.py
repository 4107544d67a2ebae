"""allkin on a Dask cluster: a worker inside each of Dask's, and independent tasks as futures.

Tasks that share blocks go over ZeroMQ as they do anywhere. The others carry all that they need, so
Dask places and retries them.
"""

import hashlib
import threading
import time
from concurrent.futures import Future
from contextlib import suppress
from functools import partial
from typing import Any, Self

import distributed
import structlog
import zmq

from allkin.core import logs
from allkin.core.errors import AllkinError
from allkin.launch.options import WORKER_WAIT_SECONDS
from allkin.master.dispatcher import Dispatcher
from allkin.master.failures import TaskFailedError
from allkin.master.scheduler import MOST_STRIKES
from allkin.protocol.calls import Call
from allkin.protocol.connection import Connection
from allkin.protocol.host import Host
from allkin.protocol.messages import HEARTBEAT_SECONDS, RELEASE, Failure
from allkin.protocol.values import pack, unpack
from allkin.worker.orders import Order
from allkin.worker.remote import process_name
from allkin.worker.runner import AlignerFactory, Capacity, answer, prepare
from allkin.worker.worker import Worker

log = structlog.get_logger()

# Dask's workers report at least every five seconds.
FROZEN_SECONDS = 8.0
_LOOKS_UNTIL_FROZEN = 4


class Resident(distributed.WorkerPlugin):
    """What lives in each Dask worker, present or future, while the run lasts."""

    def __init__(self, connection: Connection, factory: AlignerFactory, memory: int | None) -> None:
        """`memory` is that of a job, if it is known."""
        # One name for each project, so that a resumed run replaces what a killed one left.
        self.name = (
            "allkin-" + hashlib.sha256(connection.master_public_key.encode()).hexdigest()[:8]
        )
        self._connection, self._factory, self._memory = connection, factory, memory
        self._release = RELEASE

    def setup(self, worker: Any) -> None:
        logs.configure_for_library()
        memory = self._memory or worker.memory_manager.memory_limit
        capacity = Capacity.of(worker.state.nthreads, memory)
        self._host = Host(*capacity)
        self._worker = Worker(
            process_name(), *capacity[:2], partial(prepare, self._factory, capacity)
        )
        self._thread = threading.Thread(target=self._serve, name="allkin", daemon=True)
        self._thread.start()

    def teardown(self, worker: Any) -> None:
        self._worker.stop()
        self._thread.join()

    def host(self) -> Host:
        if self._release != RELEASE:
            raise AllkinError(f"The master runs allkin {self._release} and a worker {RELEASE}.")
        return self._host

    def _serve(self) -> None:
        patience = WORKER_WAIT_SECONDS / HEARTBEAT_SECONDS
        with zmq.Context() as context:
            self._worker.serve(context, self._connection, lambda silence: silence > patience)


def run_packed(resident: str, *packed: bytes) -> list[bytes]:
    """The body of a future. It raises if the task fails, so that Dask tries again."""
    host = distributed.get_worker().plugins[resident].host()
    message, value = answer(host, Order(0, packed, {}))
    if isinstance(message, Failure):
        raise AllkinError(message.error)
    return list(map(bytes, value))


class DaskTasks:
    """Runs a dispatcher's independent tasks, from entering to leaving its `with` block."""

    def __init__(
        self, client: distributed.Client, resident: Resident, dispatcher: Dispatcher
    ) -> None:
        self._client, self._resident, self._dispatcher = client, resident, dispatcher
        self._submitted: dict[str, tuple[int, Call]] = {}  # by Dask's key
        self._ended = threading.Event()

    def __enter__(self) -> Self:
        try:
            self._client.register_plugin(self._resident)
        except ImportError as error:
            self.__exit__()
            raise AllkinError(f"Install allkin on the Dask cluster too: {error}") from error
        self._dispatcher.submit_independent = self._submit
        threading.Thread(target=self._watch, name="dask watch", daemon=True).start()
        return self

    def __exit__(self, *_: object) -> None:
        self._ended.set()
        if self._client.status != "running":
            return
        # The public method has no time limit, and a worker may be frozen. A resident that is not
        # removed ends by itself.
        with suppress(Exception):
            self._client.sync(
                self._client._unregister_worker_plugin, self._resident.name, callback_timeout=10
            )

    def _submit(self, ticket: int, call: Call, awaited: Future[Any]) -> None:
        key = f"allkin_{call.kind}-{ticket}"
        self._submitted[key] = ticket, call
        future = self._client.submit(
            run_packed,
            self._resident.name,
            *map(bytes, pack(call)),
            key=key,
            retries=MOST_STRIKES - 1,
        )
        future.add_done_callback(partial(self._collect, ticket, call, awaited))

        def release(_: object) -> None:
            self._submitted.pop(key, None)
            future.release()

        awaited.add_done_callback(release)

    def _collect(
        self, ticket: int, call: Call, awaited: Future[Any], future: distributed.Future
    ) -> None:
        if awaited.done():
            return
        try:
            outcome = unpack(future.result())
            call.check(outcome)
        except distributed.KilledWorker:
            outcome = TaskFailedError(call, "killed every Dask worker that ran it")
        except AllkinError as error:
            outcome = TaskFailedError(call, f"failed on Dask ({error})")
        except Exception as error:
            outcome = AllkinError(
                f"The Dask cluster failed: {error!r}. The same command resumes the run."
            )
        self._dispatcher.deliver(ticket, outcome)

    def _watch(self) -> None:
        """Dask leaves a frozen worker its tasks for minutes. Repeat them on the others."""
        heard: dict[str, tuple[float, float]] = {}  # by the scheduler's clock, and by ours
        while not self._ended.wait(FROZEN_SECONDS / _LOOKS_UNTIL_FROZEN):
            if not self._submitted:
                continue
            with suppress(OSError, RuntimeError):  # the loss of the scheduler is reported elsewhere
                workers = self._client.scheduler_info(n_workers=-1)["workers"]
                now = time.monotonic()
                for address, facts in workers.items():
                    if heard.get(address, (None,))[0] != facts["last_seen"]:
                        heard[address] = facts["last_seen"], now
                frozen = [name for name in workers if now - heard[name][1] > FROZEN_SECONDS]
                for address, keys in self._client.processing(frozen).items() if frozen else ():
                    for ticket, call in filter(None, (self._submitted.pop(k, None) for k in keys)):
                        log.debug("overdue task copied", kind=call.kind, frozen=address)
                        self._dispatcher.schedule(ticket, call)
