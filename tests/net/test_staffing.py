import os
import socket

import pytest

from allkin import allocation
from allkin.align.errors import AllkinError
from allkin.protocol.address import Address
from allkin.staffing import Staffing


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


@pytest.mark.parametrize(
    ("text", "host", "port", "reachable"),
    [
        ("node-1.lab", "node-1.lab", 0, "node-1.lab"),
        ("tcp://10.0.0.2:7460", "10.0.0.2", 7460, "10.0.0.2"),
        ("[::1]:7460", "::1", 7460, "::1"),
        ("*:7460", "0.0.0.0", 7460, socket.gethostname()),
        (":7460", "0.0.0.0", 7460, socket.gethostname()),
    ],
)
def test_addresses(text, host, port, reachable):
    assert Address.parse(text) == Address(host, port)
    assert Address.parse(text).reachable_host == reachable


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"threads": 0}, "--threads must be from 1"),
        ({"workers": 0}, "--workers 0 needs --listen"),
        ({"engine": "gpu"}, "--engine must be one of numba, parasail"),
        ({"listen": "7460"}, "'7460' is not an address"),
        ({"listen": ""}, "is not an address"),
        ({"listen": "node:70000"}, "is not an address"),
        ({"listen": "node:65535"}, "65535 is too high"),
        ({"listen": "node", "advertise": "$(x)"}, "is not an address"),
        ({"listen": "node", "advertise": "gate:80"}, "needs a port in --listen"),
        ({"advertise": "gate"}, "need --listen"),
        ({"cluster": "slurm"}, "--cluster needs --jobs"),
        ({"jobs": 3}, "need --cluster"),
        ({"cluster": "slurm", "jobs": 1, "dask": "node:8786"}, "exclude each other"),
    ],
)
def test_impossible_options(options, message):
    with pytest.raises(AllkinError, match=message):
        Staffing(**options)


def test_a_clusters_master_aligns_only_on_request():
    assert Staffing(cluster="slurm", jobs=2).local_workers == []
    assert Staffing(cluster="slurm", jobs=2, workers=2, threads=5).local_workers == [2, 3]
