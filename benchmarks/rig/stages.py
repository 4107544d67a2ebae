"""What each stage of a run costs. Needs Linux, where a process's peak memory can be reset."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from typing import TypedDict

import psutil


class Cost(TypedDict):
    cpu_seconds: float
    gigabytes: float  # at its peak


def stage_costs(*arguments: object) -> dict[str, Cost]:
    """Run allkin. What comes before its first stage is called `read`."""
    command = [sys.executable, "-m", "allkin", *map(str, arguments), "--log-json"]
    costs: dict[str, Cost] = {}
    stage, before = "read", 0.0

    def close(seconds: float, kibibytes: int) -> None:
        cost = costs.setdefault(stage, {"cpu_seconds": 0.0, "gigabytes": 0.0})  # it may recur
        cost["cpu_seconds"] += seconds - before
        cost["gigabytes"] = max(cost["gigabytes"], kibibytes * 1024e-9)

    with subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        assert process.stderr
        folder = Path(f"/proc/{process.pid}")
        for event in map(json.loads, process.stderr):
            if event["event"] == "Stage":
                seconds = sum(psutil.Process(process.pid).cpu_times()[:2])
                (peak,) = re.findall(r"VmHWM:\s*(\d+)", (folder / "status").read_text())
                (folder / "clear_refs").write_text("5")
                close(seconds, int(peak))
                stage, before = event["stage"], seconds
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise subprocess.CalledProcessError(os.waitstatus_to_exitcode(status), command)
    close(usage.ru_utime + usage.ru_stime, usage.ru_maxrss)
    return costs
