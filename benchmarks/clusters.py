"""The same run on separate hosts, on a real Slurm and on a real Dask cluster. Needs root.

python benchmarks/clusters.py PROTEOMES [--keep FOLDER]
"""

import argparse
import sys
import tempfile
from collections.abc import Callable
from functools import partial
from pathlib import Path

from harness import namespaces, slurm
from harness.trial import Trial, clean_run, in_batches
from rig.verdict import verdict


def dask_run(clean: Trial, folder: Path) -> Trial:
    dask = Path(sys.executable).with_name("dask")
    with namespaces.namespace() as network, Trial(folder, clean.data, clean.options) as trial:
        inside, address = namespaces.inside(network), "tcp://127.0.0.1:8786"
        trial.spawn(*inside, dask, "scheduler", "--host", "127.0.0.1", "--no-dashboard")
        for _ in range(2):
            trial.spawn(*inside, dask, "worker", address, "--nthreads", 1, "--no-nanny")
        trial.finish(trial.run("--dask", address, "--listen", "127.0.0.1", prefix=inside))
    assert trial.digests() == clean.digests(), "the results differ"
    return trial


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proteomes", type=Path, help="a folder of gzipped proteomes")
    parser.add_argument("--keep", type=Path, help="a new folder for the projects and their logs")
    options = parser.parse_args()
    if not slurm.available():
        parser.error("this needs root, iproute2, munge and Slurm")
    data, met = options.proteomes.absolute(), True
    with tempfile.TemporaryDirectory() as scratch, slurm.private_slurm() as login_node:
        folder = (options.keep or Path(scratch)).absolute()
        clean = clean_run(folder / "clean", data, in_batches(data, 12))
        runs: dict[str, Callable[[Trial, Path], Trial]] = {
            "four hosts, through a partition": namespaces.partitioned_run,
            "--dask": dask_run,
            "deploy/slurm.sbatch": partial(slurm.sbatch_run, login_node),
            "--cluster slurm": partial(slurm.cluster_run, login_node),
            "--cluster slurm, past a wall time": partial(
                slurm.cluster_run, login_node, outlast=True
            ),
        }
        for number, (name, run) in enumerate(runs.items()):
            try:
                run(clean, folder / str(number))
                met &= verdict(name, "same bytes", "same bytes", True)
            except (AssertionError, TimeoutError) as error:
                met &= verdict(name, error, "same bytes", False)
    return met


if __name__ == "__main__":
    sys.exit(not main())
