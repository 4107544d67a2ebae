import os

import pytest

from allkin.core import allocation


@pytest.fixture
def machine(tmp_path, monkeypatch):
    """A 64-core machine. The result writes its control groups."""
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(64)), raising=False)
    monkeypatch.setattr(os, "environ", {})
    monkeypatch.setattr(allocation, "_CGROUPS", tmp_path)
    monkeypatch.setattr(allocation, "_MEMBERSHIP", tmp_path / "cgroup")

    def write(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)

    return write


@pytest.mark.parametrize(
    ("files", "variables", "threads"),
    [
        ({}, {}, 64),
        ({}, {"SLURM_CPUS_PER_TASK": "4", "SLURM_CPUS_ON_NODE": "8"}, 4),
        ({}, {"NSLOTS": "200", "NCPUS": "many"}, 64),
        ({"cgroup": "0::/", "cpu.max": "max 100000"}, {}, 64),
        ({"cgroup": "0::/a/b", "a/cpu.max": "250000 100000", "a/b/cpu.max": "max 1000"}, {}, 3),
        ({"cgroup": "3:cpu:/", "cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "9"}, {}, 64),
        (
            {
                "cgroup": "3:cpu,cpuacct:/docker/1f",
                "cpu,cpuacct/cpu.cfs_quota_us": "50000",
                "cpu,cpuacct/cpu.cfs_period_us": "100000",
            },
            {},
            1,
        ),
    ],
)
def test_default_threads(machine, files, variables, threads):
    machine(files)
    os.environ.update(variables)
    assert allocation.default_threads() == threads


@pytest.mark.parametrize(
    ("files", "variables"),
    [
        ({}, {"SLURM_MEM_PER_NODE": "200"}),
        ({}, {"SLURM_MEM_PER_CPU": "50", "SLURM_CPUS_ON_NODE": "4", "SLURM_MEM_PER_NODE": "0"}),
        ({"cgroup": "0::/a/b", "a/memory.max": str(200 << 20), "a/b/memory.max": "max"}, {}),
        ({"cgroup": "4:memory:/a", "memory/a/memory.limit_in_bytes": str(200 << 20)}, {}),
    ],
)
def test_default_memory(machine, files, variables):
    machine(files)
    os.environ.update(variables)
    assert allocation.default_memory() == 200 << 20
