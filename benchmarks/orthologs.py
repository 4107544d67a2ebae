"""Orthogroups and orthologs of real genomes, against curated groups and known cases.

python benchmarks/orthologs.py DATA WORK [DATA_SET...]

DATA has a folder with proteomes/ for each data set. Those of yeasts8 and animals12 also have the
curated orthogroups.tsv (family, genome, protein; family - for none) and species_tree.nwk. The
projects are WORK/DATA_SET/project, and are made if they are missing.
"""

import argparse
import csv
import gzip
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from itertools import combinations
from pathlib import Path

from rig.timing import timed
from rig.verdict import verdict

import allkin

Protein = tuple[str, str]

# Two yeast proteins of a group are surely orthologs if one's genome was never duplicated.
UNDUPLICATED = {"Zrouxii", "Klactis", "Lthermotolerans"}


def rows(path: Path) -> Iterator[list[str]]:
    with gzip.open(path, "rt") if path.suffix == ".gz" else path.open() as lines:
        next(lines)
        yield from csv.reader(lines, delimiter="\t", quoting=csv.QUOTE_NONE)


def labels(path: Path) -> dict[Protein, str]:
    return {(genome, protein): group for group, genome, protein, *_ in rows(path)}


def members(groups: dict[Protein, str]) -> dict[str, list[Protein]]:
    """Of the groups of two or more."""
    found = defaultdict(list)
    for protein, group in sorted(groups.items()):
        found[group].append(protein)
    return {group: some for group, some in found.items() if len(some) > 1 and group != "-"}


def orthologs(folder: Path) -> dict[tuple[Protein, Protein], str]:
    return {((g, p), (h, q)): kind for g, p, h, q, kind in rows(folder / "orthologs.tsv.gz")}


def f_score(what: str, true: float, false: float, missed: float, bar: float) -> bool:
    score = 200 * true / (2 * true + false + missed)
    figure = (
        f"F {score:.2f}, precision {true / (true + false):.1%}, recall {true / (true + missed):.1%}"
    )
    return verdict(what, figure, f"F at least {bar}", score >= bar)


def score_groups(what: str, curated: dict[Protein, str], folder: Path, bar: float) -> bool:
    """As Open Orthobench does: a curated group of n weighs its pairs by 1 / (n - 1)."""
    found = labels(folder / "orthogroups.tsv")
    sizes = Counter(found.get(protein, protein) for protein in curated)
    true = false = total = 0.0
    for group in members(curated).values():
        total += len(group) / 2
        for label, count in Counter(found.get(protein, protein) for protein in group).items():
            true += count * (count - 1) / 2 / (len(group) - 1)
            false += count * (sizes[label] - count) / (len(group) - 1)
    return f_score(f"{what}, groups", true, false, total - true, bar)


def score_pairs(what: str, curated: dict[Protein, str], folder: Path, bar: float) -> bool:
    def counts(pair: tuple[Protein, Protein]) -> bool:
        genomes = {genome for genome, _ in pair}
        return len(genomes) > 1 and bool(genomes & UNDUPLICATED) and all(p in curated for p in pair)

    groups = members(curated).values()
    wanted = set(filter(counts, (pair for group in groups for pair in combinations(group, 2))))
    found = set(filter(counts, orthologs(folder)))
    return f_score(
        f"{what}, pairs", len(found & wanted), len(found - wanted), len(wanted - found), bar
    )


def with_true_tree(data: Path, project: Path, scratch: Path) -> Path:
    return allkin.find_orthologs(project, scratch, species_tree=data / "species_tree.nwk").folder


def yeasts(data: Path, project: Path, scratch: Path) -> Iterator[bool]:
    curated, results = labels(data / "orthogroups.tsv"), project / "results"
    for what, folder in (
        ("no tree", results),
        ("true tree", with_true_tree(data, project, scratch)),
    ):
        yield score_groups(f"yeasts8, {what}", curated, folder, 92.5)
        yield score_pairs(f"yeasts8, {what}", curated, folder, 95.2)

    found = labels(results / "orthogroups.tsv")
    groups, families = members(found), members(labels(results / "families.tsv"))
    left = {protein for group in members(curated).values() for protein in group}
    left -= {protein for family in families.values() for protein in family}
    placed = [protein for protein in left if found.get(protein) in groups]
    right = sum(sum(curated.get(k) == curated[p] for k in groups[found[p]]) > 1 for p in placed)
    yield verdict(
        "leftovers placed, and rightly",
        f"{len(placed)} and {right} of {len(left)}",
        "a quarter, and nine in ten of those",
        4 * len(placed) >= len(left) and 10 * right >= 9 * len(placed),
    )


def animals(data: Path, project: Path, scratch: Path) -> Iterator[bool]:
    curated = labels(data / "orthogroups.tsv")
    yield score_groups("animals12, no tree", curated, project / "results", 82)
    yield score_groups("animals12, true tree", curated, with_true_tree(data, project, scratch), 87)


def bacteria(data: Path, project: Path, scratch: Path) -> Iterator[bool]:
    pairs = orthologs(project / "results")
    count = sum((a[0], b[0], kind) == ("ECOLI", "PSEAE", "1:1") for (a, b), kind in pairs.items())
    yield verdict("1:1 pairs of E. coli and Pseudomonas", count, "at least 1,500", count >= 1500)

    described = {
        (row[0], row[1]): row[3].lower() for row in rows(project / "results/proteins.tsv.gz")
    }
    gyrases, others = (
        {protein for protein, text in described.items() if name in text and "subunit b" in text}
        for name in ("gyrase", "topoisomerase iv")
    )
    mixed = sum(tuple(sorted((a, b))) in pairs for a in gyrases for b in others)
    figure = f"{mixed} of {len(gyrases)} x {len(others)}"
    yield verdict(
        "GyrB and ParE as orthologs", figure, "none", bool(gyrases and others) and not mixed
    )
    yield from added_time(data, project, scratch)


def added_time(data: Path, project: Path, scratch: Path) -> Iterator[bool]:
    without, whole = (
        timed("run", data / "proteomes", "-o", scratch / name, "--threads", 1, *options).cpu_seconds
        for name, options in (("without", ("--skip", "orthologs")), ("whole", ()))
    )
    yield verdict(
        f"CPU seconds that orthologs add to {data.name}",
        f"{whole - without:.1f} to {without:.1f}",
        "15%, or 2 s",
        whole - without <= max(0.15 * without, 2),
    )


def beside_exhaustive(data: Path, project: Path, scratch: Path) -> Iterator[bool]:
    timed("run", data / "proteomes", "-o", scratch, "--method", "exhaustive")
    wanted = orthologs(scratch / "results").keys()
    share = len(wanted & orthologs(project / "results").keys()) / len(wanted)
    figure = f"{share:.2%} of {len(wanted):,}"
    yield verdict("orthologs of exhaustive that fast finds", figure, "99.7%", share >= 0.997)


CHECKS: dict[str, Callable[[Path, Path, Path], Iterator[bool]]] = {
    "yeasts8": yeasts,
    "animals12": animals,
    "bacteria14": bacteria,
    "mycoplasma4": beside_exhaustive,
    "chlamydia48": added_time,
    "prokaryotes52": added_time,
}


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("data_sets", nargs="*", metavar="DATA_SET")
    arguments = parser.parse_args()
    if unknown := set(arguments.data_sets) - CHECKS.keys():
        parser.error(f"no data set {min(unknown)}; choose from {', '.join(CHECKS)}")
    met: list[bool] = []
    for name in arguments.data_sets or CHECKS:
        data, project = arguments.data / name, arguments.work / name / "project"
        timed("run", data / "proteomes", "-o", project)
        with tempfile.TemporaryDirectory(dir=arguments.work) as scratch:
            met += CHECKS[name](data, project, Path(scratch))
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
