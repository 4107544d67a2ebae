"""Starts a master's socket and the workers that the options ask for."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import numpy as np
import zmq
from numpy.typing import NDArray

from allkin.align.aligner import Aligner
from allkin.align.pairs import PairRule
from allkin.align.scoring import Scoring
from allkin.core.allocation import working_memory
from allkin.core.errors import AllkinError
from allkin.launch.options import WorkerOptions
from allkin.master.dispatcher import Dispatcher
from allkin.master.failures import TaskFailedError
from allkin.protocol.alignment import AlignerSettings
from allkin.protocol.calls import Shared
from allkin.protocol.connection import IN_PROCESS, Connection
from allkin.protocol.listener import listening
from allkin.protocol.messages import LOCAL_WORKER
from allkin.protocol.sockets import server_socket
from allkin.store.layout import Layout
from allkin.worker.runner import AlignerFactory, Capacity, prepare
from allkin.worker.worker import Worker

NameSequences = Callable[[NDArray[np.int32]], list[tuple[str, str]]]

_PROTEINS_IN_MESSAGE = 10
_MOST_IO_THREADS = 8


@contextmanager
def launch_workers(
    scoring: Scoring,
    rule: PairRule,
    *,
    exact: bool,
    worker_options: WorkerOptions,
    folder: Path,
    name_sequences: NameSequences,
    memory: int | None = None,
    factory: AlignerFactory = Aligner,
) -> Iterator[Dispatcher]:
    """Yield a runner for the project in `folder`. Its workers are dismissed at the end.

    `name_sequences` gives the genome and id of each protein that has one of some sequences.
    `memory` is the bytes that local workers have for data.
    """
    options, address = worker_options, worker_options.bind_address
    settings = AlignerSettings(scoring.to_bytes(), rule, exact, options.engine)
    with ExitStack() as stack:
        # The context's threads decrypt the workers' results.
        io_threads = min(options.local_threads, _MOST_IO_THREADS) if address else 1
        context = stack.enter_context(zmq.Context(io_threads))
        server = stack.enter_context(server_socket(context))
        server.bind(IN_PROCESS.tasks)
        if address:
            connection = stack.enter_context(
                listening(
                    server,
                    address=address,
                    advertise=options.advertised_address,
                    key_file=folder / "master.key",
                    connection_file=Path(options.connection_file or folder / "connect.json"),
                )
            )
        dispatcher = stack.enter_context(Dispatcher(server, Shared(settings), remote=bool(address)))
        if options.on_dask:
            stack.enter_context(_on_dask(dispatcher, options, folder, connection, factory))
        if all_threads := sum(options.local_workers):
            memory = memory or working_memory(threads=all_threads)
            # Compiling here and not in a worker's thread lets Ctrl-C interrupt it.
            host = prepare(factory, Capacity(all_threads, memory, Layout(folder).scratch), settings)
            for threads in options.local_workers:
                share = max(memory * threads // all_threads, 1)
                worker = Worker(LOCAL_WORKER, threads, share, lambda _: host)
                stack.enter_context(_local_worker(context, dispatcher, worker))
        try:
            yield dispatcher
        except TaskFailedError as error:
            raise _with_names(error, name_sequences, folder / "failed-task.tsv") from error


@contextmanager
def _on_dask(
    dispatcher: Dispatcher,
    options: WorkerOptions,
    folder: Path,
    connection: Connection,
    factory: AlignerFactory,
) -> Iterator[None]:
    try:
        from allkin.launch.dask_clusters import dask_client
        from allkin.launch.dask_workers import DaskTasks, Resident
    except ModuleNotFoundError as error:
        raise AllkinError(
            f"--cluster and --dask need {error.name}. Install allkin with its `cluster` extra."
        ) from error
    with (
        dask_client(options, folder / "cluster", dispatcher.abort) as (client, memory),
        DaskTasks(client, Resident(connection, factory, memory), dispatcher),
    ):
        yield


@contextmanager
def _local_worker(context: zmq.Context, dispatcher: Dispatcher, worker: Worker) -> Iterator[None]:
    def serve() -> None:
        try:
            worker.serve(context, IN_PROCESS)
        except Exception as error:
            dispatcher.abort(error)
        finally:
            worker.ready.set()

    thread = threading.Thread(target=serve, name="worker", daemon=True)
    thread.start()
    try:
        worker.ready.wait()
        yield
    finally:
        worker.stop()
        thread.join()


def _with_names(error: TaskFailedError, name_sequences: NameSequences, path: Path) -> AllkinError:
    remedy = (
        "If the workers ran out of memory, give them more or fewer threads. "
        "The same command then resumes the run."
    )
    if not len(error.sequences):
        return AllkinError(f"{error} It was to run {error.call.kind}. {remedy}")
    proteins = name_sequences(np.unique(error.sequences))
    path.write_text("".join(f"{g}\t{p}\n" for g, p in [("genome", "protein"), *proteins]))
    longest = name_sequences(error.sequences[:_PROTEINS_IN_MESSAGE])[:_PROTEINS_IN_MESSAGE]
    return AllkinError(
        f"{error} Its longest proteins are {', '.join(f'{p} of {g}' for g, p in longest)}; "
        f"all {len(proteins):,} are listed in {path}. {remedy}"
    )
