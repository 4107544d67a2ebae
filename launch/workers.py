"""Starts a master's sockets and the workers that the options ask for."""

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
from allkin.core.errors import AllkinError
from allkin.launch.options import WorkerOptions
from allkin.master.dispatcher import Dispatcher
from allkin.master.results import TaskFailedError
from allkin.protocol.connection import IN_PROCESS, Connection
from allkin.protocol.listener import listening
from allkin.protocol.messages import LOCAL_WORKER, Welcome
from allkin.protocol.sockets import master_sockets
from allkin.worker.runner import AlignerFactory, Aligns, prepare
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
    factory: AlignerFactory = Aligner,
) -> Iterator[Dispatcher]:
    """Yield an executor for the project in `folder`. Its workers are dismissed at the end.

    `name_sequences` gives the genome and id of each protein that has one of some sequences.
    """
    welcome = Welcome(scoring.to_bytes(), rule, exact, worker_options.engine)
    with ExitStack() as stack:
        # A broadcast is encrypted for each worker in turn, on the context's threads.
        io_threads = (
            min(worker_options.local_threads, _MOST_IO_THREADS)
            if worker_options.bind_address
            else 1
        )
        context = stack.enter_context(zmq.Context(io_threads))
        tasks, broadcasts = map(stack.enter_context, master_sockets(context))
        tasks.bind(IN_PROCESS.tasks)
        broadcasts.bind(IN_PROCESS.broadcasts)
        if bind := worker_options.bind_address:
            door = listening(
                tasks,
                broadcasts,
                bind=bind,
                advertise=worker_options.advertised_address,
                key_file=folder / "master.key",
                connection_file=Path(worker_options.connection_file or folder / "connect.json"),
            )
            connection = stack.enter_context(door)
        dispatcher = stack.enter_context(Dispatcher(tasks, broadcasts, welcome))
        dispatcher.one_process = not bind
        if bind:
            dispatcher.least_slots = 2  # a plan for one thread would leave nothing for late joiners
        if worker_options.on_dask:
            stack.enter_context(
                _on_dask(dispatcher, worker_options, folder, connection, welcome, factory)
            )
        if worker_options.local_workers:
            # Compiling here and not in a worker's thread lets Ctrl-C interrupt it.
            aligner = prepare(factory, welcome, sum(worker_options.local_workers))
            for threads in worker_options.local_workers:
                stack.enter_context(_local_worker(context, dispatcher, threads, aligner))
        try:
            yield dispatcher
        except TaskFailedError as error:
            raise _with_names(error, name_sequences, folder / "failed-task.tsv") from error


@contextmanager
def _on_dask(
    dispatcher: Dispatcher,
    worker_options: WorkerOptions,
    folder: Path,
    connection: Connection,
    welcome: Welcome,
    factory: AlignerFactory,
) -> Iterator[None]:
    try:
        from allkin.launch.dask_clusters import dask_client
        from allkin.launch.dask_workers import DaskPairs, Resident
    except ModuleNotFoundError as error:
        raise AllkinError(
            f"--cluster and --dask need {error.name}. Install allkin with its `cluster` extra."
        ) from error
    with (
        dask_client(worker_options, folder / "cluster", dispatcher.abort) as client,
        DaskPairs(client, Resident(connection, welcome, factory), dispatcher.deliver) as pairs,
    ):
        dispatcher.pair_runner = pairs
        yield


@contextmanager
def _local_worker(
    context: zmq.Context, dispatcher: Dispatcher, threads: int, aligner: Aligns
) -> Iterator[None]:
    worker = Worker(LOCAL_WORKER, threads, lambda *_, **__: aligner)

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
    proteins = name_sequences(np.unique(error.sequences))
    path.write_text("".join(f"{g}\t{p}\n" for g, p in [("genome", "protein"), *proteins]))
    longest = name_sequences(error.sequences[:_PROTEINS_IN_MESSAGE])[:_PROTEINS_IN_MESSAGE]
    return AllkinError(
        f"{error} Its longest proteins are {', '.join(f'{p} of {g}' for g, p in longest)}; "
        f"all {len(proteins):,} are listed in {path}. If the workers ran out of memory, give "
        "them more or fewer threads. The same command then resumes the run."
    )
