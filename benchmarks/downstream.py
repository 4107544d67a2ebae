"""Whether other programs accept allkin's exports.

python benchmarks/downstream.py PROTEOMES WORK [CHECK...] [--orthofinder COMMAND] [--schema XSD]

WORK/project is made if it is missing. The checks use Biopython, and scoary, iqtree2, FastTree,
orthofinder and xmllint from the PATH. The schema is at https://github.com/qfo/orthoxml. A check
whose program or file is not at hand is reported as not run.
"""

import argparse
import csv
import shlex
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Callable
from pathlib import Path

from Bio import Phylo, SearchIO
from rig.verdict import verdict

import allkin


def run(*command: object) -> int:
    return subprocess.run([str(word) for word in command], capture_output=True).returncode


def blast(project: Path, out: Path) -> bool:
    counts = allkin.Results(project).summary["counts"]
    queries = list(
        SearchIO.parse(allkin.export(project, "blast", out, unbiased=False), "blast-tab")
    )
    hits = sum(hit.id != query.id for query in queries for hit in query)
    scores = ([hsp.bitscore for hsp in query.hsps] for query in queries)
    disordered = sum(each != sorted(each, reverse=True) for each in scores)
    expected = 2 * counts["pairs"]
    return verdict(
        "hits that SearchIO reads, besides self hits", hits, str(expected), hits == expected
    ) & verdict("queries whose hits are not best first", disordered, "0", not disordered)


def scoary(project: Path, out: Path, program: str) -> bool:
    """The trait is the presence of one orthogroup, which Scoary must then find."""
    table = allkin.export(project, "roary", out) / "gene_presence_absence.csv"
    with table.open(encoding="utf-8", newline="") as file:
        header, *rows = csv.reader(file)
    genomes = header[14:]
    chosen = min(rows, key=lambda row: abs(int(row[3]) - len(genomes) / 2))
    traits = (
        f"{genome},{bool(cell):d}\n" for genome, cell in zip(genomes, chosen[14:], strict=True)
    )
    (out / "traits.csv").write_text(",trait\n" + "".join(traits))
    run(program, "-g", table, "-t", out / "traits.csv", "-o", out, "--no-time", "--no_pairwise")
    with (out / "trait.results.csv").open(encoding="utf-8", newline="") as file:
        perfect = [
            row["Gene"]
            for row in csv.DictReader(file)
            if float(row["Sensitivity"]) == float(row["Specificity"]) == 100
        ]
    return verdict("Scoary's perfect matches", perfect[:5], f"{chosen[0]}", chosen[0] in perfect)


def has_every_genome(program: str, tree: Path, project: Path) -> bool:
    leaves = Phylo.read(tree, "newick").count_terminals() if tree.exists() else 0
    genomes = len(allkin.Results(project).release.genomes)
    return verdict(f"leaves of {program}'s tree", leaves, str(genomes), leaves == genomes)


def iqtree(project: Path, out: Path, program: str) -> bool:
    """It only has to read the files, so it builds a parsimony tree and stops."""
    matrix, met = allkin.export(project, "supermatrix", out) / "supermatrix.faa", []
    for name in "partitions.nex", "partitions.txt":
        options = ["-m", "LG", "-n", 0, "-te", "PARS", "-blfix", "-T", 1]
        run(program, "-s", matrix, "-q", out / name, *options, "--prefix", out / name)
        met.append(has_every_genome(f"IQ-TREE with {name}", out / f"{name}.treefile", project))
    return all(met)


def fasttree(project: Path, out: Path, program: str) -> bool:
    matrix = allkin.export(project, "supermatrix", out) / "supermatrix.faa"
    run(program, "-noml", "-nosupport", "-out", out / "tree.nwk", matrix)
    return has_every_genome("FastTree", out / "tree.nwk", project)


def orthofinder(project: Path, out: Path, command: str) -> bool:
    run(
        *shlex.split(command), "-b", allkin.export(project, "orthofinder", out), "-M", "dendroblast"
    )
    tables = out.glob("OrthoFinder/*/Orthologues/*.tsv")
    rows = sum(len(table.read_bytes().splitlines()) - 1 for table in tables)
    return verdict("rows of orthologs that OrthoFinder finds", rows, "some", rows > 0)


def orthoxml(project: Path, out: Path, schema: str) -> bool:
    status = run("xmllint", "--noout", "--schema", schema, allkin.export(project, "orthoxml", out))
    return verdict(f"xmllint's status with {Path(schema).name}", status, "0", status == 0)


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proteomes", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("checks", nargs="*", metavar="CHECK")
    parser.add_argument("--orthofinder", default=shutil.which("orthofinder"))
    parser.add_argument("--schema")
    arguments = parser.parse_args()
    checks: dict[str, tuple[Callable[..., bool], list[str | None]]] = {
        "blast": (blast, []),
        "scoary": (scoary, [shutil.which("scoary")]),
        "iqtree": (iqtree, [shutil.which("iqtree2")]),
        "fasttree": (fasttree, [shutil.which("FastTree") or shutil.which("fasttree")]),
        "orthofinder": (orthofinder, [arguments.orthofinder]),
        "orthoxml": (orthoxml, [arguments.schema]),
    }
    if unknown := set(arguments.checks) - checks.keys():
        parser.error(f"no check {min(unknown)}; choose from {', '.join(checks)}")
    project, met = arguments.work / "project", []
    allkin.run(arguments.proteomes, project)
    for name in arguments.checks or checks:
        check, needs = checks[name]
        if not all(needs):
            print(f"{name}: not run")
            continue
        with tempfile.TemporaryDirectory(dir=arguments.work) as scratch:
            met.append(check(project, Path(scratch, name), *needs))
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
