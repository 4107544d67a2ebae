"""Who does a run's alignments. Nothing here changes a result."""

import os
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field

from allkin.core.allocation import default_threads
from allkin.core.errors import AllkinError
from allkin.protocol.address import EVERY_INTERFACE, Address
from allkin.protocol.limits import MOST_THREADS

ENGINES = ("numba", "parasail")
CLUSTERS = ("slurm", "pbs", "sge", "lsf")
MOST_LOCAL_WORKERS = 128
WORKER_WAIT_SECONDS = 600


@dataclass(frozen=True, kw_only=True)
class WorkerOptions:
    """Each field is the command-line option of that name.

    `threads` are shared out among `workers` local workers, each of which gets at least one.
    """

    threads: int | None = None
    workers: int | None = None
    engine: str = ENGINES[0]
    listen: str | None = None
    advertise: str | None = None
    connection_file: str | os.PathLike[str] | None = None
    cluster: str | None = None
    jobs: int | None = None
    job_options: Mapping[str, object] = field(default_factory=dict)
    dask: str | None = None

    def __post_init__(self) -> None:
        if faults := list(self._faults()):
            raise AllkinError(" ".join(faults))

    def _faults(self) -> Iterator[str]:
        bind, advertised = self.bind_address, self.advertised_address
        if self.threads is not None and not 1 <= self.threads <= MOST_THREADS:
            yield f"--threads must be from 1 to {MOST_THREADS}."
        if self.workers is not None and not 0 <= self.workers <= MOST_LOCAL_WORKERS:
            yield f"--workers must be from 0 to {MOST_LOCAL_WORKERS}."
        if self.engine not in ENGINES:
            yield f"--engine must be one of {', '.join(ENGINES)}."
        if self.cluster not in (None, *CLUSTERS):
            yield f"--cluster must be one of {', '.join(CLUSTERS)}."
        if self.cluster and self.dask:
            yield "--cluster and --dask exclude each other."
        if self.cluster and (self.jobs or 0) < 1:
            yield "--cluster needs --jobs N, at least 1."
        if not self.cluster and (self.jobs is not None or self.job_options):
            yield "--jobs and --job-option need --cluster."
        if not bind and self.workers == 0:
            yield "--workers 0 needs --listen, --cluster or --dask."
        if not bind and (advertised or self.connection_file):
            yield "--advertise and --connection-file need --listen, --cluster or --dask."
        if bind and advertised and advertised.port and not bind.port:
            yield "A port in --advertise needs a port in --listen."

    @property
    def on_dask(self) -> bool:
        return bool(self.cluster or self.dask)

    @property
    def bind_address(self) -> Address | None:
        if self.listen is not None:
            return Address.parse(self.listen)
        return Address(EVERY_INTERFACE) if self.on_dask else None

    @property
    def advertised_address(self) -> Address | None:
        return None if self.advertise is None else Address.parse(self.advertise)

    @property
    def local_threads(self) -> int:
        return self.threads or default_threads()

    @property
    def local_workers(self) -> list[int]:
        """The threads of each. A cluster's master often sits on a login node, and so has none."""
        workers = int(not self.on_dask) if self.workers is None else self.workers
        return [max(1, (self.local_threads + k) // workers) for k in range(workers)]
