"""How a run spreads over workers, and how many cores one master can feed.

python benchmarks/scaling.py PROTEOMES [--only workers|shards|ceiling]

The speed-up is one of wall time, and needs an idle machine. The other figures are CPU times.
"""

import argparse
import sys
import tempfile
import time
from itertools import pairwise
from pathlib import Path
from typing import Any

from harness.trial import Trial
from rig.verdict import verdict

from allkin.store.memberships import representatives
from allkin.store.release import Release

EXAMPLE = Path(__file__).parents[1] / "examples" / "proteomes"
ALIGNING = ("assign", "look_back", "pair", "extend")
REPLAYERS, REPLAY_PROCESSES = 256, 4


def spent(trial: Trial, meter: str, stages: tuple[str, ...] = ALIGNING) -> float:
    readings = pairwise(trial.events("meter"))
    return sum(b[meter] - a[meter] for a, b in readings if a["entering"] in stages)


def remote_run(folder: Path, data: Path, count: int) -> tuple[Trial, float]:
    started = time.monotonic()
    with Trial(folder, data, launcher="rig.meter") as trial:
        workers = [trial.worker() for _ in range(count)]
        plan = {"workers": [worker.pid for worker in workers]}
        # Families and tables get as many threads as there are workers.
        options = ["--listen", "127.0.0.1", "--workers", 0, "--threads", count]
        trial.finish(trial.run(*options, plan=plan), patience=None)
    return trial, time.monotonic() - started


def local_run(folder: Path, data: Path, **plan: Any) -> Trial:
    with Trial(folder, data, launcher="rig.meter") as trial:
        trial.finish(trial.run("--threads", 1, plan=plan), patience=None)
    return trial


def workers(folder: Path, data: Path) -> bool:
    (one, one_seconds), (two, two_seconds) = (
        remote_run(folder / f"remote{count}", data, count) for count in (1, 2)
    )
    met = verdict(
        "1 and 2 remote workers", "compared", "same bytes", one.digests() == two.digests()
    )
    for what, (slow, quick) in {
        "the whole run": (one_seconds, two_seconds),
        "its alignment stages": (spent(one, "wall"), spent(two, "wall")),
    }.items():
        figure = f"{slow / quick:.2f} ({slow:.1f} s, {quick:.1f} s)"
        met &= verdict(f"speed-up of {what}", figure, "1.8 or more", slow >= 1.8 * quick)
    for stage in ALIGNING:
        mine, theirs = spent(two, "master", (stage,)), spent(two, "workers", (stage,))
        print(f"     {stage}: master {mine:.2f} s of CPU, workers {theirs:.2f} s")
    mine, theirs = (spent(two, meter, ("assign", "pair")) for meter in ("master", "workers"))
    share = mine / (mine + theirs)
    return met & verdict("master's CPU in assign and pair", f"{share:.1%}", "3%", share <= 0.03)


def shards(folder: Path, data: Path) -> bool:
    one = local_run(folder / "one", data, shard_residues=10**12)
    release = Release.open(one.project)
    residues = int(release.lengths[representatives(release)["sequence"]].sum())
    met = True
    for what, plan in (
        ("64 shards", {"shard_residues": residues // 64}),
        ("tasks cut for 64 threads", {"slots": 64}),
    ):
        many = local_run(folder / what, data, **plan)
        few, more = (trial.events("meter")[-1]["master"] for trial in (one, many))
        figure = f"{more / few:.2f} ({more:.1f} s, {few:.1f} s)"
        same = many.digests() == one.digests()
        met &= verdict(
            f"CPU with {what} over one", figure, "2, same bytes", more <= 2 * few and same
        )
    return met


def ceiling(folder: Path, data: Path) -> bool:
    answers = str(folder / "answers")
    recorded = local_run(folder / "record", data, slots=REPLAYERS, record=answers)
    with Trial(folder / "replay", data, launcher="rig.meter") as trial:
        for _ in range(REPLAY_PROCESSES):
            trial.worker(plan={"replay": answers, "copies": REPLAYERS // REPLAY_PROCESSES})
        trial.finish(
            trial.master(plan={"slots": REPLAYERS, "await_workers": REPLAYERS}), patience=None
        )
    figures = Release.open(trial.project).manifest.stages
    tasks = sum(figures[stage].get("tasks", 0) for stage in ALIGNING)
    python, everything = spent(trial, "python"), spent(trial, "master")
    work = spent(recorded, "master") - python
    print(f"     {tasks:,} tasks, which took the real aligner {work:.1f} s of CPU")
    print(f"     master: {python:.2f} s in Python, {everything - python:.2f} s in ZeroMQ's threads")
    for stage in ALIGNING:
        mine, total = spent(trial, "python", (stage,)), spent(recorded, "master", (stage,))
        print(f"     {stage}: {mine:.2f} s in Python for {total - mine:.1f} s of alignment")
    print(f"     cores fed by one core: {work / everything:.0f}")
    print(f"     cores fed with cores to spare for ZeroMQ: {work / python:.0f}")
    same = trial.digests() == recorded.digests()
    return verdict(f"{REPLAYERS} replaying workers", "compared", "same bytes", same)


def main() -> bool:
    parts = {part.__name__: part for part in (workers, shards, ceiling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proteomes", type=Path)
    parser.add_argument("--only", choices=parts)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        local_run(Path(scratch) / "warm-up", EXAMPLE)  # fills the compile cache
        chosen = [parts[options.only]] if options.only else parts.values()
        misses = [part for part in chosen if not part(Path(scratch), options.proteomes)]
    return not misses


if __name__ == "__main__":
    sys.exit(not main())
