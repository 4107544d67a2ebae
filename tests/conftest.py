import random

import pytest
from genome_samples import write_genomes

import allkin
from allkin.cli.main import main

AMINO_ACIDS = "ACDEFGHIKLMNPQRSTVWY"


def random_protein(chance, length):
    return "".join(chance.choices(AMINO_ACIDS, k=length))


def mutated(chance, protein, rate):
    letters = [chance.choice(AMINO_ACIDS) if chance.random() < rate else old for old in protein]
    start = chance.randrange(30, len(letters) - 30)
    del letters[start : start + chance.randrange(4)]
    return "".join(letters)


def write_proteomes(folder, genomes):
    described = {
        name: {f"{id} about {id}": letters for id, letters in proteins.items()}
        for name, proteins in genomes.items()
    }
    return write_genomes(folder, **described)


@pytest.fixture(scope="session")
def genomes():
    """Three related genomes with awkward names, and a small one that is related to none."""
    chance = random.Random(6)
    ancestors = [random_protein(chance, chance.randrange(100, 300)) for _ in range(12)]
    coli, marked, small = (
        {f"p{k}": mutated(chance, ancestors[k], rate) for k in chance.sample(range(12), count)}
        for rate, count in ((0.1, 12), (0.3, 12), (0.2, 7))
    )
    domain, tiny = random_protein(chance, 200), random_protein(chance, 45)
    marked = {"odd": marked["p0"][:-20] + "U" * 20, **marked}
    marked |= {"""<script>'a,"b"&""": mutated(chance, ancestors[1], 0.2), "tiny": tiny}
    coli |= {"=copy": coli["p2"], "half": ancestors[3][: len(ancestors[3]) // 2], "empty": ""}
    coli |= {"long": domain, "tiny": tiny, "acidic": "E" * 120 + random_protein(chance, 30)}
    small |= {"brief": domain[:45] + random_protein(chance, 150), "acidic": "E" * 140}
    small["fusion"] = ancestors[4][:90] + ancestors[5][:90]
    lone = {"sp|Q1|ONE": random_protein(chance, 90)}
    return {"E. coli K-12": coli, "<i>&é": marked, "small": small, "lone": lone}


@pytest.fixture(scope="session")
def project(genomes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("formats")
    proteomes = write_proteomes(folder / "proteomes", genomes)
    allkin.run(proteomes, folder / "project", method="exhaustive", threads=1)
    return folder / "project"


@pytest.fixture
def lossy_project(tmp_path):
    """Without coverage, `ab` founds no cluster, and so its pair with `b` is missed."""
    chance = random.Random(7)
    a, b = random_protein(chance, 150), random_protein(chance, 150)
    genomes = {
        "g": {"a": a, "ab": mutated(chance, a, 0.1) + b, "c": random_protein(chance, 100)},
        "h": {"b": (near_b := mutated(chance, b, 0.1)), "b_again": near_b},
    }
    proteomes = write_proteomes(tmp_path / "proteomes", genomes)
    allkin.run(proteomes, tmp_path / "lossy", method="paper", coverage=False, threads=1)
    return tmp_path / "lossy"


@pytest.fixture
def command(capfd):
    """Run allkin, and return its exit status, standard output and standard error."""

    def command(*arguments):
        capfd.readouterr()
        status = main([str(argument) for argument in arguments])
        return status, *capfd.readouterr()

    return command
