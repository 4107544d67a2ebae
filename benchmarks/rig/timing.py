"""What one allkin command costs."""

import os
import subprocess
import sys
from dataclasses import dataclass


@dataclass(frozen=True)
class Timed:
    output: str
    cpu_seconds: float
    peak_bytes: int


def timed(*arguments: object) -> Timed:
    command = [sys.executable, "-m", "allkin", *map(str, arguments), "--quiet"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        assert process.stdout
        output = process.stdout.read()
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    unit = 1 if sys.platform == "darwin" else 1024
    return Timed(output, usage.ru_utime + usage.ru_stime, usage.ru_maxrss * unit)
