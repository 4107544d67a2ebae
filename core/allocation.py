"""The cores and memory that this process was given, which on a shared node is not all there is."""

import math
import os
from collections.abc import Iterator
from pathlib import Path

PROGRAM_BYTES = 250_000_000  # Python, the libraries and the kernels

_CGROUPS = Path("/sys/fs/cgroup")
_MEMBERSHIP = Path("/proc/self/cgroup")

# Of Slurm, PBS Pro, Torque, SGE and LSF. Not every site enforces what it grants.
_CORE_VARIABLES = (
    "SLURM_CPUS_PER_TASK",
    "SLURM_CPUS_ON_NODE",
    "NCPUS",
    "PBS_NUM_PPN",
    "NSLOTS",
    "LSB_DJOB_NUMPROC",
)


def default_threads() -> int:
    if hasattr(os, "sched_getaffinity"):
        limits = [len(os.sched_getaffinity(0))]
    else:
        limits = [os.cpu_count() or 1]
    limits += _variables(*_CORE_VARIABLES)
    for folder in _cgroup_folders("cpu"):
        match _numbers(folder, "cpu.max", "cpu.cfs_quota_us", "cpu.cfs_period_us"):
            case [quota, period]:
                limits.append(math.ceil(quota / period))
    return min(limits)


def default_memory() -> int:
    """In bytes."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    limits += [mebibytes << 20 for mebibytes in _variables("SLURM_MEM_PER_NODE")]
    limits += [
        mebibytes * cores << 20
        for mebibytes in _variables("SLURM_MEM_PER_CPU")
        for cores in _variables("SLURM_CPUS_ON_NODE")
    ]
    for folder in _cgroup_folders("memory"):
        limits += _numbers(folder, "memory.max", "memory.limit_in_bytes")
    return min(limits)


def working_memory(limit: int | None = None) -> int:
    """The bytes left for data in a process that is to stay within `limit`, or its allocation."""
    limit = int(limit or default_memory())
    return max(limit - PROGRAM_BYTES, limit // 4)


def _positive(words: list[str]) -> list[int]:
    """No limit is written as "max", -1 or 0."""
    return [int(word) for word in words if word.isdecimal() and int(word)]


def _variables(*names: str) -> list[int]:
    return _positive([os.environ.get(name, "") for name in names])


def _numbers(folder: Path, *names: str) -> list[int]:
    files = [folder / name for name in names if os.access(folder / name, os.R_OK)]
    return _positive([word for file in files for word in file.read_text().split()])


def _cgroup_folders(controller: str) -> Iterator[Path]:
    """This process's control groups, of version 1 or 2, and those above, whose limits apply too."""
    for line in _MEMBERSHIP.read_text().splitlines() if _MEMBERSHIP.exists() else ():
        _, controllers, path = line.split(":", 2)
        if not controllers or controller in controllers.split(","):
            group = Path(path.lstrip("/"))
            for level in (group, *group.parents):
                yield _CGROUPS / controllers / level
