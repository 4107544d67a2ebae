"""Keeping a number of jobs in a batch system's queue, through dask-jobqueue."""

import getpass
import re
import shlex
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import structlog
from distributed.core import Status

from allkin.core.errors import AllkinError

log = structlog.get_logger()

# With a user's name after it, each lists the unfinished jobs, one a line, the id first.
_LISTINGS = {
    "slurm": ["squeue", "--noheader", "--format=%i", "--user"],
    "pbs": ["qstat", "-u"],
    "sge": ["qstat", "-u"],
    "lsf": ["bjobs", "-u"],
}
# Grid Engine keeps a job that could not start, as Eqw. Torque keeps a completed one, as C.
_LIVE_JOB = re.compile(r"^ *(\d+)(?!.*( Eqw | C +\S+ *$))", re.MULTILINE)
_ABSENCES_UNTIL_DEAD = 2  # a job may take a moment to be listed
_DEATHS_PER_JOB = 3  # with no worker at all meanwhile, so many end the run


class JobKeeper:
    """Its methods run in the cluster's event loop."""

    def __init__(self, cluster: Any, kind: str, jobs: int, logs: Path) -> None:
        self._cluster, self._kind, self._jobs, self._logs = cluster, kind, jobs, logs
        self._deaths = 0

    async def fill(self) -> str | None:
        """Submit jobs up to the number. Return the batch system's words if it refuses any.

        Dask forgets a job some seconds after its worker ends, so this replaces those too.
        """
        self._cluster.scale(jobs=self._jobs)
        await self._cluster
        refusal = None
        for name, job in list(self._cluster.workers.items()):
            if job.refusal:
                refusal = self._cluster.workers.pop(name).refusal
                await job.close()
        return refusal

    async def drop_dead(self) -> None:
        """Forget the jobs that ended before their worker connected, which Dask would await."""
        connected = {str(worker.name) for worker in self._cluster.scheduler.workers.values()}
        jobs = self._cluster.workers
        absent = {name: job for name, job in jobs.items() if str(name) not in connected}
        if absent and (live := await self._live_jobs(next(iter(absent.values())))) is not None:
            for name, job in absent.items():
                job.absences = 0 if job.job_id in live else job.absences + 1
                if job.absences >= _ABSENCES_UNTIL_DEAD and jobs.pop(name, None):
                    log.warning("job ended with no worker; replacing it", job=job.job_id)
                    self._deaths += 1
                    await job.close()
        if connected:
            self._deaths = 0
        if self._deaths >= _DEATHS_PER_JOB * self._jobs:
            raise AllkinError(
                f"{self._deaths} jobs ended before their workers connected. Their logs, in "
                f"{self._logs} unless you chose another place, should say why."
            )

    async def _live_jobs(self, job: Any) -> set[str] | None:
        """None if the batch system does not answer."""
        try:
            listing = await job._call([*_LISTINGS[self._kind], getpass.getuser()])
        except (OSError, RuntimeError) as error:
            return set() if "No unfinished job" in str(error) else None  # LSF's empty list
        return {match[1] for match in _LIVE_JOB.finditer(listing)}


def job_class(base: Any, settings: Mapping[str, Any], certificate: str) -> type:
    """A job that quotes its paths, which dask-jobqueue does not, and keeps a refusal for later."""
    folder = str(Path(certificate).parent)
    arguments = [
        *("--tls-ca-file", certificate, "--tls-cert", certificate, "--tls-key", certificate),
        *("--no-dashboard", "--dashboard-address", "127.0.0.1:0"),
        *("--memory-limit", "0"),  # Dask could only pause for ever: none of the memory is its own
    ]
    ours = {
        "security": None,
        "python": settings["python"] or shlex.quote(sys.executable),
        "worker_extra_args": [*map(shlex.quote, arguments), *settings["worker-extra-args"]],
        # Directives have no quoting that all batch systems share. Each has a default for logs.
        "log_directory": settings["log-directory"]
        or (folder if shlex.quote(folder) == folder else None),
    }

    class BatchJob(base):
        refusal: str | None = None
        absences = 0

        def __init__(self, *arguments: Any, **options: Any) -> None:
            super().__init__(*arguments, **options | ours)

        async def _submit_job(self, script: str) -> str:
            if not settings.get("use-stdin"):
                return await super()._submit_job(script)
            with Path(script).open() as text:  # dask-jobqueue would discard bsub's complaints
                return await self._call(shlex.split(self.submit_command), stdin=text)

        async def start(self) -> None:
            try:
                await super().start()
            except (RuntimeError, ValueError) as error:
                words = str(error).rpartition("stdout:")[2].replace("stderr:", "", 1)
                self.refusal = " ".join(words.split()) or str(error)
                self.status = Status.running  # the only outcome that Dask allows

        async def close(self) -> None:
            await super().close()
            self.status = Status.closed

    return BatchJob
