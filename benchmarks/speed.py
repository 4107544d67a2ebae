"""allkin beside `diamond blastp --ultra-sensitive -k 0 -e 1e-3`, on any folder of proteomes.

python benchmarks/speed.py PROTEOMES WORK [--threads N] [--ratio X] [--recall PERCENT] ...

DIAMOND is run only for --ratio. WORK keeps the project, and DIAMOND's table and time, which later
calls reuse. With --stop-early, DIAMOND is stopped once the ratio is reached. Times are the CPU time
of whole processes. Accuracy is measured against reference.npz beside PROTEOMES, or else by
`allkin audit`.
"""

import argparse
import json
import shutil
import sys
from pathlib import Path

from rig.peers import outlasts, peer_recall, run_peer
from rig.reference import agreement
from rig.timing import Timed, compile_kernels, timed
from rig.verdict import verdict

from allkin.store.release import Release

SHARES = ("recall", "precision", "same_score", "near_score", "same_alignment")


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proteomes", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--threads", type=int, default=1)
    parser.add_argument("--ratio", type=float, help="of DIAMOND's time to allkin's")
    parser.add_argument("--stop-early", action="store_true")
    parser.add_argument("--seconds", type=float, help="of CPU, at most")
    parser.add_argument("--memory", help="for allkin")
    parser.add_argument("--gigabytes", type=float, default=4, help="peak memory")
    parser.add_argument("--speed-up", type=float, help="of wall time, with twice the threads")
    parser.add_argument("--keep-biased", action="store_true")
    for share in SHARES:
        parser.add_argument(f"--{share.replace('_', '-')}", type=float, default=0, help="percent")
    options = parser.parse_args()
    project, reference = options.work / "project", options.proteomes.parent / "reference.npz"

    def run(threads: int) -> Timed:
        shutil.rmtree(project, ignore_errors=True)
        rest = ["--all-isoforms"]  # as the reference and DIAMOND have
        rest += ["--keep-biased"] * options.keep_biased
        rest += ["--memory", options.memory] * bool(options.memory)
        return timed("run", options.proteomes, "-o", project, "--threads", threads, *rest)

    compile_kernels()
    ours = run(options.threads)
    if reference.exists():
        shares = agreement(Release.open(project), reference)
    else:
        shares = {"recall": json.loads(timed("audit", project, "--json").output)["recall"]}
    met = [
        verdict(name, f"{share:.3%}", f"{bar:g}% or more", 100 * share >= bar)
        for name, share in shares.items()
        for bar in [getattr(options, name)]
    ]
    peak = ours.peak_bytes / 1e9
    met.append(
        verdict("memory", f"{peak:.2f} GB", f"{options.gigabytes:g}", peak <= options.gigabytes)
    )
    if options.speed_up:
        gain = ours.wall_seconds / run(2 * options.threads).wall_seconds
        met.append(
            verdict("speed-up", f"{gain:.2f}", f"{options.speed_up:g}", gain >= options.speed_up)
        )
    if most := options.seconds:
        seconds = ours.cpu_seconds
        met.append(verdict("CPU seconds", f"{seconds:.0f}", f"{most:g} or less", seconds <= most))
    if not options.ratio:
        return all(met)

    peer = "diamond-ultra-sensitive", options.proteomes, options.work, options.threads
    if options.stop_early and outlasts(*peer, options.ratio * ours.cpu_seconds):
        figure = f"over {options.ratio:g} ({ours.cpu_seconds:.1f} s)"
        return verdict("DIAMOND's time over ours", figure, f"{options.ratio:g}", True) and all(met)
    diamond = run_peer(*peer)
    ratio = diamond.cpu_seconds / ours.cpu_seconds
    figure = f"{ratio:.1f} ({diamond.cpu_seconds:.0f} s, {ours.cpu_seconds:.1f} s)"
    met.append(
        verdict("DIAMOND's time over ours", figure, f"{options.ratio:g}", ratio >= options.ratio)
    )
    if reference.exists():
        print(f"     DIAMOND's recall: {peer_recall(diamond, options.proteomes, reference):.3%}")
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
