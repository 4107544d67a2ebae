"""Small made-up genomes whose homologies are known, and ways to look at a project from outside."""

import gzip
import subprocess
import sys

import numpy as np

ALLKIN = (sys.executable, "-m", "allkin")
AMINO_ACIDS = np.array(list("ARNDCQEGHILKMFPSTWYV"))


def ancestor(family):
    random = np.random.default_rng([1, family])
    return random.choice(AMINO_ACIDS, random.integers(80, 200))


def proteins(seed, families=range(12)):
    """Protein `pN` descends from ancestor N. Every third is the same in all genomes."""
    random = np.random.default_rng([2, seed])
    made = {}
    for family in families:
        letters = ancestor(family)
        changed = random.random(len(letters)) < (0.15 if family % 3 else 0)
        letters[changed] = random.choice(AMINO_ACIDS, changed.sum())
        made[f"p{family}"] = "".join(letters)
    return made


def fasta(records):
    return "".join(f">{header}\n{letters}\n" for header, letters in records.items())


def write_genomes(folder, **genomes):
    folder.mkdir(exist_ok=True)
    for name, records in genomes.items():
        (folder / f"{name}.faa").write_text(fasta(records))
    return [folder / f"{name}.faa" for name in genomes]


def table(project, name="pairs.tsv.gz"):
    """The rows below the header."""
    data = (project / "results" / name).read_bytes()
    text = (gzip.decompress(data) if name.endswith(".gz") else data).decode()
    return [tuple(line.split("\t")) for line in text.splitlines()[1:]]


def result_bytes(project):
    names = ("pairs.tsv.gz", "clusters.tsv.gz", "families.tsv")
    return {name: (project / "results" / name).read_bytes() for name in names}


def command(*arguments, **options):
    return subprocess.run(
        [*ALLKIN, *map(str, arguments)], capture_output=True, text=True, check=False, **options
    )
