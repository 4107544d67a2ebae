import gzip
import random
from pathlib import Path

import pytest
from harness.trial import clean_run, in_batches

EXAMPLE = Path(__file__).parents[2] / "examples" / "proteomes" / "MYCGE.faa.gz"


@pytest.fixture(scope="session")
def clean(tmp_path_factory):
    """A run without faults, in several batches, on three strains mutated from 80 real proteins."""
    data, choose = tmp_path_factory.mktemp("proteomes"), random.Random(0)
    records = gzip.decompress(EXAMPLE.read_bytes()).decode().split("\n>")[:80]
    proteins = ["".join(record.split("\n")[1:]) for record in records]
    for strain in "abc":
        with gzip.open(data / f"{strain}.faa.gz", "wt") as file:
            for number, protein in enumerate(proteins):
                letters = (choose.choice(protein) if choose.random() < 0.25 else x for x in protein)
                print(f">{strain}{number}", "".join(letters), sep="\n", file=file)
    trial = clean_run(tmp_path_factory.mktemp("clean"), data, in_batches(data, 4))
    assert gzip.decompress((trial.project / "results/pairs.tsv.gz").read_bytes()).count(b"\n") > 100
    return trial
