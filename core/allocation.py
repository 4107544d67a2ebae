"""The cores and memory that this process was given, which on a shared node is not all there is."""

import math
import os
import re
import resource
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

PROGRAM_BYTES = 250_000_000  # Python, the libraries and the kernels
THREAD_BYTES = 50_000_000  # an aligner's matrices
# Address space that takes no memory: the libraries' code and each thread's stack.
_RESERVED_BYTES = 600_000_000
_RESERVED_THREAD_BYTES = 20_000_000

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


def default_memory(threads: int = 1) -> int:
    """In bytes."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE"), *_granted_memory()]
    for folder in _cgroup_folders("memory"):
        limits += _numbers(folder, "memory.max", "memory.high", "memory.limit_in_bytes")
    for kind, reserved in (
        (resource.RLIMIT_AS, _RESERVED_BYTES + threads * _RESERVED_THREAD_BYTES),
        (resource.RLIMIT_DATA, threads * _RESERVED_THREAD_BYTES),
        (resource.RLIMIT_RSS, 0),  # Linux ignores it, but Torque and LSF state their grants so
    ):
        if (limit := resource.getrlimit(kind)[0]) != resource.RLIM_INFINITY:
            limits.append(max(limit - reserved, limit // 4, 1))
    return min(limits)


def working_memory(limit: int | None = None, threads: int = 1) -> int:
    """The bytes left for data in a process that is to stay within `limit`, or its allocation."""
    limit = int(limit or default_memory(threads))
    return max(limit - PROGRAM_BYTES - threads * THREAD_BYTES, limit // 4)


def _granted_memory() -> Iterator[int]:
    """By Slurm, Grid Engine, LSF or PBS."""
    yield from (mebibytes << 20 for mebibytes in _variables("SLURM_MEM_PER_NODE"))
    for mebibytes in _variables("SLURM_MEM_PER_CPU"):
        yield from (mebibytes * cores << 20 for cores in _variables("SLURM_CPUS_ON_NODE"))
    for name in ("SGE_HGR_m_mem_free", "SGE_HGR_h_vmem", "SGE_HGR_mem_free"):
        yield from _size(os.environ.get(name, ""))
    yield from (kibibytes << 10 for kibibytes in _variables("LSB_MEMLIMIT"))
    with suppress(ValueError):
        yield from filter(None, [int(os.environ.get("LSB_CG_MEMLIMIT", ""), 0)])
    if job := os.environ.get("PBS_JOBID"):  # PBS sets no variable for it
        with suppress(OSError, subprocess.SubprocessError):
            facts = subprocess.check_output(["qstat", "-f", job], errors="replace", timeout=10)
            asked = dict(re.findall(r"Resource_List\.(\w+) = (\S+)", facts))
            nodes = max(_positive([asked.get("nodect", "")]), default=1)
            yield from (total // nodes for total in _size(asked.get("mem", "")))


def _size(text: str) -> list[int]:
    """Such as 9.200G or 16gb."""
    match = re.fullmatch(r"(\d+(?:\.\d*)?)([kmgt]?)b?", text.lower())
    size = int(float(match[1]) * 1024 ** " kmgt".index(match[2] or " ")) if match else 0
    return [size] if size else []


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
