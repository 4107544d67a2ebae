"""Limits that are not the control group's hard one."""

import os
import resource

import pytest

from allkin.core import allocation

QSTAT = "#!/bin/sh\necho '    Resource_List.mem = 400mb'; echo '    Resource_List.nodect = 2'\n"


@pytest.mark.parametrize(
    ("files", "variables"),
    [
        ({"cgroup": "0::/", "memory.high": str(200 << 20), "memory.max": "max"}, {}),
        ({}, {"SGE_HGR_m_mem_free": "200.000M", "SGE_HGR_h_vmem": "INFINITY"}),
        ({}, {"LSB_CG_MEMLIMIT": hex(200 << 20)}),
        ({}, {"LSB_MEMLIMIT": "204800", "LSB_CG_MEMLIMIT": "0x0"}),
        ({"qstat": QSTAT}, {"PBS_JOBID": "1.head"}),
        ({}, {"PBS_JOBID": "1.head", "SLURM_MEM_PER_NODE": "200"}),
    ],
)
def test_grants(tmp_path, monkeypatch, files, variables):
    monkeypatch.setattr(os, "environ", variables | {"PATH": str(tmp_path)})
    monkeypatch.setattr(allocation, "_CGROUPS", tmp_path)
    monkeypatch.setattr(allocation, "_MEMBERSHIP", tmp_path / "cgroup")
    for name, text in files.items():
        (tmp_path / name).write_text(text)
        (tmp_path / name).chmod(0o755)
    assert allocation.default_memory() == 200 << 20


def test_a_limit_on_address_space_leaves_room_for_what_takes_no_memory(monkeypatch):
    limits = {resource.RLIMIT_AS: 10**9}
    monkeypatch.setattr(
        resource, "getrlimit", lambda kind: [limits.get(kind, resource.RLIM_INFINITY)]
    )
    assert 250e6 <= allocation.default_memory(4) < allocation.default_memory(1) < 400e6


def test_each_thread_takes_its_share():
    assert allocation.working_memory(2 * 10**9, threads=10) == 1_250_000_000
