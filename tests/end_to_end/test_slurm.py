"""A real Slurm. benchmarks/clusters.py also lets a job run into its wall time."""

import pytest
from harness import slurm

pytestmark = pytest.mark.skipif(not slurm.available(), reason="needs root, Slurm and iproute2")


@pytest.fixture(scope="module")
def login_node():
    with slurm.private_slurm() as prefix:
        yield prefix


@pytest.mark.parametrize("run", [slurm.sbatch_run, slurm.cluster_run])
def test_slurm_gives_the_same_bytes(login_node, clean, tmp_path, run):
    assert run(login_node, clean, tmp_path / "a $(blank)").digests() == clean.digests()
