"""Reaching a running Dask cluster, or starting one on a batch system with dask-jobqueue."""

import shutil
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import dask.config
import dask_jobqueue
import structlog
from distributed import Client, Security

from allkin.core.errors import AllkinError
from allkin.core.files import write_secret
from allkin.launch.batch_jobs import JobKeeper, job_class
from allkin.launch.job_settings import job_settings
from allkin.launch.options import WorkerOptions
from allkin.protocol.address import Address

log = structlog.get_logger()

SECONDS_BETWEEN_CHECKS = 10.0
_SETTINGS = {
    # Its web pages have no TLS and no password.
    "distributed.scheduler.http.routes": [],
    "distributed.scheduler.worker-ttl": "60s",
    # The scheduler shares a process with the master, which may hold the GIL for long.
    "distributed.admin.tick.limit": "1h",
    "distributed.admin.large-graph-warning-threshold": "1TB",
    "distributed.worker.profile.enabled": False,
}


@contextmanager
def dask_client(
    options: WorkerOptions, folder: Path, abort: Callable[[Exception], None]
) -> Iterator[tuple[Client, int | None]]:
    """A client, and a job's memory if allkin submits them. `folder` is for their files."""
    with ExitStack() as stack:
        stack.enter_context(dask.config.set(_SETTINGS))
        cluster, keeper, memory = options.dask, None, None
        if options.cluster:
            settings = job_settings(options.cluster, options.job_options)
            cluster, keeper = stack.enter_context(_batch_cluster(options, settings, folder))
            memory = settings["memory"]
        try:
            client = stack.enter_context(Client(cluster, set_as_default=False))
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise AllkinError(f"Cannot reach the Dask scheduler at {cluster}: {error}") from error
        finished = threading.Event()
        watcher = threading.Thread(
            target=_watch, args=(client, keeper, finished, abort), daemon=True
        )
        watcher.start()
        stack.callback(watcher.join)
        stack.callback(finished.set)
        yield client, memory


def _watch(
    client: Client,
    keeper: JobKeeper | None,
    finished: threading.Event,
    abort: Callable[[Exception], None],
) -> None:
    try:
        while not finished.wait(SECONDS_BETWEEN_CHECKS):
            if client.status == "closed":
                raise AllkinError("The Dask scheduler has gone. The same command resumes the run.")
            if keeper:
                client.sync(keeper.drop_dead)
                if refusal := client.sync(keeper.fill):
                    log.warning("job refused; will try again", answer=refusal)
    except Exception as error:
        abort(error)


@contextmanager
def _batch_cluster(
    options: WorkerOptions, settings: dict[str, Any], folder: Path
) -> Iterator[tuple[Any, JobKeeper]]:
    kind, bind, jobs = options.cluster, options.bind_address, options.jobs
    assert kind
    assert bind
    assert jobs
    cluster_class = getattr(dask_jobqueue, f"{kind.upper()}Cluster")
    submit = cluster_class.job_cls.submit_command
    if not shutil.which(submit):
        raise AllkinError(f"--cluster {kind} needs `{submit}`, which is not on the PATH.")
    folder = folder.absolute()
    with dask.config.set({f"jobqueue.{kind}": settings}), _certificate(folder) as certificate:
        try:
            host = Address(bind.numeric_host)
            cluster = cluster_class(
                job_cls=job_class(cluster_class.job_cls, settings, certificate),
                processes=1,  # kernels release the GIL, and threads share their blocks
                security=Security(
                    require_encryption=True,
                    tls_ca_file=certificate,
                    tls_scheduler_cert=certificate,
                    tls_client_cert=certificate,
                ),
                scheduler_options={"host": f"tls://{host}", "dashboard_address": "127.0.0.1:0"},
            )
        except (ValueError, TypeError, RuntimeError) as error:
            raise AllkinError(f"Cannot set up the {kind} jobs: {error}") from error
        with cluster:
            dialled = (options.advertised_address or bind).reachable_host
            cluster.scheduler.contact_address = f"tls://{Address(dialled, cluster.scheduler.port)}"
            keeper = JobKeeper(cluster, kind, jobs, folder)
            if refusal := cluster.sync(keeper.fill):
                raise AllkinError(f"The batch system refused a job: {refusal}")
            log.info("jobs submitted", cluster=kind, jobs=jobs, logs=str(folder))
            yield cluster, keeper


@contextmanager
def _certificate(folder: Path) -> Iterator[str]:
    """A file with a new self-signed certificate and its key, which every side presents."""
    folder.mkdir(mode=0o700, exist_ok=True)
    made, path = Security.temporary(), folder / "tls.pem"
    write_secret(path, made.tls_worker_key + made.tls_worker_cert)
    try:
        yield str(path)
    finally:
        path.unlink()
