"""The comparison of Wittwer et al. (2014): each method beside the exhaustive one, as a table.

python benchmarks/paper.py DATA_SET WORK [--expect NAME CLUSTERS RECALL]... [--only NAME]

DATA_SET has proteomes/ and reference.npz. Reciprocal best hits and families are compared with those
of `exhaustive`. For CD-HIT and MMseqs2, a pair is found if it lies inside a cluster. An expected
number of clusters must be met within 0.5%, and an expected recall within 0.15 points.
"""

import argparse
import shutil
import sys
from collections import defaultdict
from pathlib import Path

import numpy as np
from rig.peers import columns_of, protein_numbers, run_peer
from rig.reference import agreement, numbered_pairs
from rig.timing import compile_kernels, timed
from rig.verdict import verdict

from allkin.store.memberships import cluster_count
from allkin.store.release import Release

VARIANTS = {
    "exhaustive": "--method exhaustive",
    "1-coverage": "--method paper",
    "3-coverage": "--method paper --representatives 3",
    "1-plain": "--method paper --no-coverage",
    "3-plain": "--method paper --representatives 3 --no-coverage",
    "fast": "--method fast",
}
EXHAUSTIVE_BARS = {"recall": 99.9, "precision": 99.9, "same_score": 99.9, "same_alignment": 99.5}


def reciprocal_best_hits(release: Release) -> set[tuple[int, int]]:
    genome = np.repeat(np.arange(len(release.genomes)), [g.protein_count for g in release.genomes])
    pairs, best = numbered_pairs(release), {}
    for x, y in np.sort(pairs, order=["score", "first", "second"])[["first", "second"]].tolist():
        best[x, genome[y]], best[y, genome[x]] = y, x
    hits = ((x, y) for (x, _), y in best.items() if genome[x] < genome[y])
    return {(x, y) for x, y in hits if best[y, genome[x]] == x}


def families(release: Release) -> set[frozenset[int]]:
    """Those of two or more proteins."""
    groups = defaultdict(set)
    for protein, family in enumerate(release.family.tolist()):
        groups[family].add(protein)
    return {frozenset(group) for group in groups.values() if len(group) > 1}


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data_set", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("--expect", nargs=3, action="append", default=[])
    parser.add_argument("--only", choices=VARIANTS)
    options = parser.parse_args()
    proteomes, reference = options.data_set / "proteomes", options.data_set / "reference.npz"
    compile_kernels()

    print("| Method | Clusters | Recall | Cells | CPU seconds | Best hits | Families |")
    print("| --- " * 7 + "|")
    figures, truth = {}, []
    for name in [options.only] if options.only else VARIANTS:
        project = options.work / name
        shutil.rmtree(project, ignore_errors=True)
        cost = timed("run", proteomes, "-o", project, "--threads", 1, *VARIANTS[name].split())
        release = Release.open(project)
        found = [reciprocal_best_hits(release), families(release)]
        truth = found if name == "exhaustive" else truth
        shared = [f"{len(a & b) / len(b):.2%}" for a, b in zip(found, truth, strict=False)]
        clusters, shares = (
            cluster_count(release),
            agreement(release, reference),
        )
        cells = sum(stage.get("cells", 0) for stage in release.manifest.stages.values())
        figures[name] = clusters, shares
        row = name, clusters, f"{shares['recall']:.2%}", f"{cells:.2e}", f"{cost.cpu_seconds:.1f}"
        print("", *row, *shared, "", sep=" | ", flush=True)

    numbers, expected = protein_numbers(proteomes), np.load(reference)
    for name in () if options.only else ("cd-hit", "mmseqs2-cluster"):
        peer = run_peer(name, proteomes, options.work)
        labels = {numbers[protein]: label for label, protein in columns_of(peer.table)}
        # A protein that the tool leaves out is alone.
        label = np.array([labels.get(number, name) for name, number in numbers.items()])
        inside = (label[expected["first"]] == label[expected["second"]]).mean()
        row = name, len(set(label)), f"{inside:.2%}", "", f"{peer.cpu_seconds:.1f}"
        print("", *row, "", "", "", sep=" | ")

    met = []
    for name, bar in EXHAUSTIVE_BARS.items() if "exhaustive" in figures else ():
        share = figures["exhaustive"][1][name]
        met.append(verdict(f"exhaustive {name}", f"{share:.3%}", f"{bar}%", 100 * share >= bar))
    for name, clusters, recall in options.expect:
        ours, share = figures[name][0], 100 * figures[name][1]["recall"]
        met.append(
            verdict(f"{name} clusters", ours, clusters, abs(ours / int(clusters) - 1) <= 0.005)
        )
        met.append(
            verdict(f"{name} recall", f"{share:.2f}", recall, abs(share - float(recall)) <= 0.15)
        )
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
