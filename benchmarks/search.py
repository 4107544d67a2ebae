"""`allkin search` of a held-out genome, against what adding it gives and beside DIAMOND.

python benchmarks/search.py PROTEOMES WORK GENOME

WORK/project is a project of all the proteomes, and is made if it is missing. The genome is removed
from a copy of it, searched, and added again. DIAMOND's time is kept in WORK.
"""

import argparse
import json
import shutil
import sys
import tempfile
from collections import Counter
from pathlib import Path

import polars as pl
from rig.timing import compile_kernels, timed, timed_program
from rig.verdict import verdict

import allkin
from allkin.formats.fasta import write_fasta
from allkin.formats.inputs.genomes import read_genomes

RIGHT = "placed in it"


def diamond_seconds(proteomes: Path, work: Path, name: str) -> float:
    """Those of the search alone, without building its database."""
    record = work / f"diamond-search-{name}.json"
    if not record.exists():
        genomes = read_genomes([proteomes])
        with tempfile.TemporaryDirectory(dir=work) as scratch:
            for file, held_out in (("queries.faa", True), ("targets.faa", False)):
                letters = [s for g in genomes if (g.name == name) == held_out for s in g.letters]
                write_fasta(Path(scratch, file), map(str, range(len(letters))), letters)
            for command in (
                "makedb --in targets.faa",
                "blastp --ultra-sensitive -k 0 -e 1e-3 -q queries.faa -o table",
            ):
                words = f"diamond {command} -d db --threads 1 --quiet".split()
                seconds = timed_program(words, cwd=scratch).cpu_seconds
        record.write_text(json.dumps({"cpu_seconds": seconds}))
    return json.loads(record.read_text())["cpu_seconds"]


def read_table(path: Path) -> pl.DataFrame:
    return pl.read_csv(path, separator="\t", quote_char=None, infer_schema=False)


def recall(found: Path, added: allkin.Results, name: str) -> float:
    """Of the pairs between the genome and the others."""
    pairs = pl.DataFrame(added.pairs()).filter(pl.col("genome1") != pl.col("genome2"))
    expected = {
        row
        for own, other in ("12", "21")
        for row in pairs.filter(pl.col(f"genome{own}") == name)
        .select(f"protein{own}", f"genome{other}", f"protein{other}")
        .iter_rows()
    }
    hits = read_table(found / "homologs.tsv.gz").select("query", "genome2", "protein2")
    return len(expected.intersection(hits.iter_rows())) / len(expected)


def placements(found: Path, before: set[str], added: allkin.Results, name: str) -> Counter[str]:
    """What became of the proteins that join an orthogroup which was there `before`."""
    table = added.proteins()
    after = dict(
        zip(zip(table["genome"], table["protein"], strict=True), table["orthogroup"], strict=True)
    )
    ended = before - set(after.values())
    fates: Counter[str] = Counter()
    for row in read_table(found / "placements.tsv").iter_rows(named=True):
        if (joined := after.get((name, row["query"]))) not in before:
            continue
        if row["orthogroup"] == joined:
            fates[RIGHT] += 1
        elif after.get((row["best_genome"], row["best_protein"])) != joined:
            fates["placed elsewhere or nowhere"] += 1
        elif row["orthogroup"] in ended:
            fates["placed in one that the addition merged into it"] += 1
        else:
            fates["placed beside a protein that the addition moved into it"] += 1
    return fates


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("proteomes", type=Path)
    parser.add_argument("work", type=Path)
    parser.add_argument("genome")
    arguments = parser.parse_args()
    name, work = arguments.genome, arguments.work
    queries = next(arguments.proteomes.glob(f"{name}.*"))
    compile_kernels()
    allkin.run(arguments.proteomes, work / "project")
    with tempfile.TemporaryDirectory(dir=work) as scratch:
        project, found = Path(scratch, "project"), Path(scratch, "found")
        shutil.copytree(work / "project", project)
        before = set(allkin.remove(project, name).orthogroup_summary()["orthogroup"])
        seconds = timed("search", project, queries, "-o", found, "--threads", 1).cpu_seconds
        added = allkin.run(queries, project)
        share = recall(found, added, name)
        fates = placements(found, before, added, name)
    diamond = diamond_seconds(arguments.proteomes, work, name)
    joining, right = fates.total(), fates[RIGHT]
    for fate, count in fates.most_common():
        print(f"     {count / joining:.2%} of {joining:,} that join an orthogroup were {fate}")
    met = [
        verdict("pairs found", f"{share:.3%}", "99.5%", share >= 0.995),
        verdict("placed rightly", f"{right / joining:.2%}", "97%", right >= 0.97 * joining),
        verdict("CPU s", f"{seconds:.1f}", f"a fifth of {diamond:.0f}", seconds <= diamond / 5),
    ]
    return all(met)


if __name__ == "__main__":
    sys.exit(not main())
