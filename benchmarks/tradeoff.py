"""CPU time against recall, for allkin's methods and other tools, as one figure.

python benchmarks/tradeoff.py DATA_SET WORK FIGURE [--method NAME CPU RECALL]...

DATA_SET has proteomes/ and reference.npz. WORK keeps the other tools' results, as for speed.py.
`fast` is run here. The slow methods' figures come from paper.py.
"""

import argparse
import tempfile
from pathlib import Path

from matplotlib.figure import Figure
from rig.peers import COMMANDS, peer_recall, run_peer
from rig.reference import recall
from rig.timing import compile_kernels, timed

from allkin.store.release import Release

SEARCHES = [name for name in COMMANDS if name not in ("cd-hit", "mmseqs2-cluster")]
LEAST_MISSED = 0.005  # percent; the axis is logarithmic


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_set", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("figure", type=Path)
    parser.add_argument("--peers", nargs="+", choices=SEARCHES, default=SEARCHES)
    parser.add_argument("--method", nargs=3, action="append", default=[], help="recall in percent")
    options = parser.parse_args()
    proteomes, reference = options.data_set / "proteomes", options.data_set / "reference.npz"

    compile_kernels()
    with tempfile.TemporaryDirectory() as project:
        cost = timed("run", proteomes, "-o", project, "--threads", 1)
        points = {"allkin fast": (cost.cpu_seconds, 100 * recall(Release.open(project), reference))}
    for name, seconds, percent in options.method:
        points[f"allkin {name}"] = float(seconds), float(percent)
    for name in options.peers:
        peer = run_peer(name, proteomes, options.work)
        points[name] = peer.cpu_seconds, 100 * peer_recall(peer, proteomes, reference)

    figure = Figure(figsize=(7.5, 4.5), layout="constrained")
    axes = figure.subplots()
    for name, (seconds, percent) in points.items():
        print(f"| {name} | {seconds:.0f} | {percent:.2f}% |")
        place = seconds, max(100 - percent, LEAST_MISSED)
        axes.loglog(*place, "o", color="C0" if name.startswith("allkin") else "C7")
        axes.annotate(name, place, xytext=(0, 7), textcoords="offset points", ha="center")
    axes.set(xlabel="CPU seconds", ylabel="exhaustive pairs missed, %")
    axes.yaxis.set_major_formatter("{x:g}")
    axes.margins(0.2, 0.1)
    figure.savefig(options.figure, dpi=100)


if __name__ == "__main__":
    main()
