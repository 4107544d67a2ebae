"""How a run spreads over workers, and how many cores one master can feed.

python benchmarks/scaling.py PROTEOMES [--only share|speed_up|shards|ceiling] [--keep FOLDER]

The speed-up and the time left are of wall time, and need an idle machine. The other figures are
CPU times. Start-up is what the master spends on the example.
"""

import argparse
import sys
import tempfile
from functools import cache
from itertools import pairwise
from pathlib import Path
from typing import Any

from harness.trial import Trial
from rig.verdict import verdict

from allkin.store.memberships import representatives
from allkin.store.release import Release

EXAMPLE = Path(__file__).parents[1] / "examples" / "proteomes"
ALIGNING = ("assign", "look_back", "pair", "extend")
REPLAYERS = 256


def spent(trial: Trial, meter: str, stages: tuple[str, ...] | None = ALIGNING) -> float:
    """With no stages, since the process began."""
    readings = trial.events("meter")
    if stages is None:
        return readings[-1][meter]
    return sum(b[meter] - a[meter] for a, b in pairwise(readings) if a["entering"] in stages)


def stages_of(trial: Trial) -> list[str]:
    return list(dict.fromkeys(event["entering"] for event in trial.events("meter")[:-1]))


@cache
def remote_run(folder: Path, data: Path, count: int) -> Trial:
    with Trial(folder, data, launcher="rig.meter") as trial:
        plan = {"workers": [trial.worker().pid for _ in range(count)]}
        trial.finish(trial.master(plan=plan), patience=None)
    return trial


def local_run(folder: Path, data: Path, **plan: Any) -> Trial:
    with Trial(folder, data, launcher="rig.meter") as trial:
        trial.finish(trial.run("--threads", 1, plan=plan), patience=None)
    return trial


def share(folder: Path, data: Path) -> bool:
    idle, run = remote_run(folder / "start-up", EXAMPLE, 2), remote_run(folder / "two", data, 2)
    for stage in stages_of(run):
        mine, theirs = (spent(run, meter, (stage,)) for meter in ("master", "workers"))
        print(f"     {stage}: master {mine:.2f} s of CPU, workers {theirs:.2f} s")
    met = []
    for what, stages, bar in (("the whole run", None, 0.02), ("alignment", ALIGNING, 0.0025)):
        start_up = spent(idle, "master", stages)
        mine, theirs = spent(run, "master", stages) - start_up, spent(run, "workers", stages)
        figure = (
            f"{mine / (mine + theirs):.2%} ({mine:.2f} s beyond {start_up:.2f}, {theirs:.0f} s)"
        )
        met.append(verdict(f"master's CPU in {what}", figure, f"{bar:.2%}", mine <= bar * theirs))
    return all(met) & time_left(run)


def time_left(run: Trial) -> bool:
    """From a third of the run to nine tenths."""
    start, *_, end = (event["wall"] for event in run.events("meter"))
    ratios = [
        (event["seconds"] or 0) / (end - event["wall"])
        for event in run.events("time left")
        if 1 / 3 <= (event["wall"] - start) / (end - start) <= 0.9
    ]
    low, high = min(ratios, default=1), max(ratios, default=1)
    figure = f"{low:.2f} to {high:.2f}"
    return verdict("time left over the true time", figure, "0.5 to 2", low >= 0.5 and high <= 2)


def speed_up(folder: Path, data: Path) -> bool:
    one, two = remote_run(folder / "one", data, 1), remote_run(folder / "two", data, 2)
    slow, quick = (spent(trial, "wall", tuple(stages_of(trial))) for trial in (one, two))
    figure, same = (
        f"{slow / quick:.2f} ({slow:.1f} s, {quick:.1f} s)",
        one.digests() == two.digests(),
    )
    return verdict(
        "two workers over one", figure, "1.85, same bytes", slow >= 1.85 * quick and same
    )


def shards(folder: Path, data: Path) -> bool:
    one = local_run(folder / "whole", data, shard_residues=10**12)
    release = Release.open(one.project)
    residues = int(release.lengths[representatives(release)["sequence"]].sum())
    many = local_run(folder / "shards", data, shard_residues=residues // 64)
    few, more = (spent(trial, "master", None) for trial in (one, many))
    figure, same = f"{more / few:.2f} ({more:.1f} s, {few:.1f} s)", many.digests() == one.digests()
    return verdict(
        "CPU of 64 shards over one", figure, "1.25, same bytes", more <= 1.25 * few and same
    )


def ceiling(folder: Path, data: Path) -> bool:
    answers = str(folder / "answers")
    recorded = local_run(folder / "record", data, slots=REPLAYERS, record=answers)
    with Trial(folder / "replay", data, launcher="rig.meter") as trial:
        trial.worker(plan={"replay": answers, "copies": REPLAYERS})
        plan = {"slots": REPLAYERS, "await_workers": REPLAYERS}
        trial.finish(trial.master(plan=plan), patience=None)
    tasks = [event for event in recorded.events("answered") if event["stage"] in ALIGNING]
    for stage in ALIGNING:
        mine, python = (spent(trial, meter, (stage,)) for meter in ("master", "python"))
        theirs = [task["seconds"] for task in tasks if task["stage"] == stage]
        print(
            f"     {stage}: {len(theirs):,} tasks of {sum(theirs):.1f} s cost the master "
            f"{mine:.2f} s, {mine - python:.2f} of it in ZeroMQ's threads"
        )
    cores = sum(task["seconds"] for task in tasks) / spent(trial, "master")
    same = trial.digests() == recorded.digests()
    return verdict(
        "cores that one master feeds", f"{cores:.0f}", "400, same bytes", cores >= 400 and same
    )


def main() -> bool:
    parts = {part.__name__: part for part in (share, speed_up, shards, ceiling)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proteomes", type=Path)
    parser.add_argument("--only", choices=parts)
    parser.add_argument("--keep", type=Path, help="a new folder for the projects and their logs")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)).absolute()
        local_run(folder / "warm-up", EXAMPLE)  # fills the compile cache
        chosen = [parts[options.only]] if options.only else parts.values()
        misses = [part for part in chosen if not part(folder, options.proteomes.absolute())]
    return not misses


if __name__ == "__main__":
    sys.exit(not main())
