"""`allkin check`'s estimates beside real runs on one thread.

python benchmarks/estimate.py PROTEOMES...
"""

import argparse
import sys
import tempfile
from pathlib import Path

from rig.timing import compile_kernels, timed
from rig.verdict import verdict

import allkin


def compare(proteomes: Path) -> bool:
    estimate = allkin.check(proteomes, threads=1).estimate
    with tempfile.TemporaryDirectory() as folder:
        run = timed("run", proteomes, "-o", folder, "--threads", 1)
        disk = sum(path.stat().st_size for path in Path(folder).rglob("*") if path.is_file())
    figures = {
        "CPU seconds": (estimate.cpu_seconds, run.cpu_seconds),
        "MB of memory": (estimate.memory_bytes / 1e6, run.peak_bytes / 1e6),
        "MB of disk": (estimate.disk_bytes / 1e6, disk / 1e6),
    }
    met = [
        verdict(
            f"{proteomes}, {what}",
            f"{predicted:.1f} predicted, {used:.1f} used",
            "within a factor of 2",
            0.5 <= predicted / used <= 2,
        )
        for what, (predicted, used) in figures.items()
    ]
    return all(met)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proteomes", type=Path, nargs="+")
    folders = parser.parse_args().proteomes
    compile_kernels()
    sys.exit(False in list(map(compare, folders)))
