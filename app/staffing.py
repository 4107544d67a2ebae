"""Who does a run's alignments. Nothing here changes a result."""

from dataclasses import dataclass

from allkin.align.errors import AllkinError
from allkin.allocation import default_threads

ENGINES = ("numba", "parasail")


@dataclass(frozen=True, kw_only=True)
class Staffing:
    """`threads` are shared out among `workers` local workers, each of which gets at least one."""

    threads: int | None = None
    workers: int | None = None
    engine: str = "numba"

    def __post_init__(self) -> None:
        if self.threads is not None and self.threads < 1:
            raise AllkinError("--threads must be at least 1.")
        if self.workers is not None and self.workers < 1:
            raise AllkinError("--workers must be at least 1.")
        if self.engine not in ENGINES:
            raise AllkinError(f"--engine must be one of {', '.join(ENGINES)}.")

    @property
    def local_threads(self) -> int:
        return self.threads or default_threads()

    @property
    def local_workers(self) -> list[int]:
        """The threads of each."""
        workers = 1 if self.workers is None else self.workers
        return [max(1, (self.local_threads + k) // workers) for k in range(workers)]
