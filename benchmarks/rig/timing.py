"""What one command costs."""

import os
import subprocess
import sys
import tempfile
import time
from dataclasses import dataclass
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Timed:
    output: str
    cpu_seconds: float
    peak_bytes: int
    wall_seconds: float


def timed(*arguments: object) -> Timed:
    return timed_program([sys.executable, "-m", "allkin", *map(str, arguments), "--quiet"])


def timed_program(command: list[str], **options: Any) -> Timed:
    started = time.monotonic()
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True, **options) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    unit = 1 if sys.platform == "darwin" else 1024
    return Timed(
        output, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit, time.monotonic() - started
    )


def compile_kernels() -> None:
    """Run the example, so that what is timed next finds its kernels in the cache."""
    with tempfile.TemporaryDirectory() as project:
        timed("run", Path(__file__).parents[2] / "examples" / "proteomes", "-o", project)
        timed("audit", project, "--sample", 10)
