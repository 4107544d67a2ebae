"""Reaching a running Dask cluster, or starting one on a batch system with dask-jobqueue."""

import shlex
import shutil
import sys
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

import dask.config
import dask_jobqueue
import structlog
from distributed import Client, Security
from distributed.core import Status

from allkin.core.errors import AllkinError
from allkin.core.files import write_secret
from allkin.launch.options import WorkerOptions
from allkin.protocol.address import Address

log = structlog.get_logger()

_JOB_DEFAULTS = {"cores": 8, "memory": "8GiB"}
_SECONDS_BETWEEN_ROLL_CALLS = 10
_SETTINGS = {
    # Its web pages have no TLS and no password.
    "distributed.scheduler.http.routes": [],
    "distributed.scheduler.worker-ttl": "60s",
    # The scheduler shares a process with the master, which may hold the GIL for long.
    "distributed.admin.tick.limit": "1h",
    "distributed.worker.profile.enabled": False,
}


@contextmanager
def dask_client(
    worker_options: WorkerOptions, folder: Path, abort: Callable[[Exception], None]
) -> Iterator[Client]:
    """`folder` takes the certificate and the logs of submitted jobs."""
    with ExitStack() as stack:
        cluster = worker_options.dask or stack.enter_context(_batch_cluster(worker_options, folder))
        try:
            client = stack.enter_context(Client(cluster, set_as_default=False))
        except (OSError, ValueError, TypeError, RuntimeError) as error:
            raise AllkinError(f"Cannot reach the Dask scheduler at {cluster}: {error}") from error
        finished = threading.Event()
        watcher = threading.Thread(
            target=_watch, args=(client, worker_options.jobs, finished, abort), daemon=True
        )
        watcher.start()
        stack.callback(watcher.join)
        stack.callback(finished.set)
        yield client


def _watch(
    client: Client, jobs: int | None, finished: threading.Event, abort: Callable[[Exception], None]
) -> None:
    while not finished.wait(_SECONDS_BETWEEN_ROLL_CALLS):
        if client.status == "closed":
            abort(AllkinError("The Dask scheduler has gone. The same command resumes the run."))
        elif jobs and (refusal := client.sync(_roll_call, client.cluster, jobs)):
            log.warning("job refused; will try again", answer=refusal)


@contextmanager
def _batch_cluster(worker_options: WorkerOptions, folder: Path) -> Iterator[Any]:
    assert worker_options.cluster
    assert worker_options.bind_address
    kind, bind = worker_options.cluster, worker_options.bind_address
    cluster_class = getattr(dask_jobqueue, f"{kind.upper()}Cluster")
    submit = cluster_class.job_cls.submit_command
    if not shutil.which(submit):
        raise AllkinError(f"--cluster {kind} needs `{submit}`, which is not on the PATH.")
    folder = folder.absolute()
    with (
        dask.config.set(_SETTINGS | _job_settings(kind, worker_options.job_options)),
        _certificate(folder) as certificate,
    ):
        try:
            cluster = cluster_class(
                job_cls=_job_class(cluster_class.job_cls, certificate),
                processes=1,  # kernels release the GIL, and threads share their blocks
                security=Security(
                    require_encryption=True,
                    tls_ca_file=certificate,
                    tls_scheduler_cert=certificate,
                    tls_client_cert=certificate,
                ),
                scheduler_options={"host": bind.host, "dashboard_address": "127.0.0.1:0"},
            )
        except (ValueError, TypeError, RuntimeError) as error:
            raise AllkinError(f"Cannot set up the {kind} jobs: {error}") from error
        with cluster:
            host = (worker_options.advertised_address or bind).reachable_host
            cluster.scheduler.contact_address = f"tls://{Address(host, cluster.scheduler.port)}"
            if refusal := cluster.sync(_roll_call, cluster, worker_options.jobs):
                raise AllkinError(f"The batch system refused a job: {refusal}")
            log.info("jobs submitted", cluster=kind, jobs=worker_options.jobs, logs=str(folder))
            yield cluster


async def _roll_call(cluster: Any, jobs: int | None) -> str | None:
    """Submit jobs up to this number. Return the batch system's words if it refuses any.

    Dask forgets a job some seconds after its worker ends, so this replaces those too.
    """
    cluster.scale(jobs=jobs)
    await cluster
    refusal = None
    for name, job in list(cluster.workers.items()):
        if job.refusal:
            refusal = cluster.workers.pop(name).refusal
            await job.close()
    return refusal


def _job_settings(kind: str, options: Mapping[str, object]) -> dict[str, object]:
    """The user's options, over their Dask configuration, over allkin's defaults."""
    known = dask.config.get(f"jobqueue.{kind}")
    settings: dict[str, object] = {
        key: value for key, value in _JOB_DEFAULTS.items() if known[key] is None
    }
    if known["name"] == "dask-worker":
        settings["name"] = "allkin"
    for key, value in options.items():
        if key.replace("_", "-") not in known:
            raise AllkinError(f"--job-option {key} is unknown. {kind} has: {', '.join(known)}.")
        settings[key] = dask.config.interpret_value(value) if isinstance(value, str) else value
    return {f"jobqueue.{kind}.{key}": value for key, value in settings.items()}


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


def _job_class(base: Any, certificate: str) -> type:
    """A job that quotes its paths, which dask-jobqueue does not, and keeps a refusal for later."""
    folder = str(Path(certificate).parent)
    setting = f"jobqueue.{base.config_name}."
    arguments = [
        *("--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", certificate),
        *("--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
        *("--memory-limit", "0"),  # Dask could only pause for ever: none of the memory is its own
    ]
    ours = {
        "security": None,
        "python": dask.config.get(setting + "python") or shlex.quote(sys.executable),
        "worker_extra_args": [
            *map(shlex.quote, arguments),
            *dask.config.get(setting + "worker-extra-args"),
        ],
        # Directives have no quoting that all batch systems share. Each has a default for logs.
        "log_directory": dask.config.get(setting + "log-directory")
        or (folder if shlex.quote(folder) == folder else None),
    }

    class Job(base):
        refusal: str | None = None

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | ours)

        async def start(self) -> None:
            try:
                await super().start()
            except (RuntimeError, ValueError) as error:
                self.refusal = str(error).rpartition("stderr:")[2].strip() or str(error)
                self.status = Status.running  # the only outcome that Dask allows

        async def close(self) -> None:
            await super().close()
            self.status = Status.closed

    return Job
