import numpy as np
import pytest
from genome_samples import AMINO_ACIDS, write_genomes

import allkin

SPECIES = ((("A", "B"), "C"), (("D", "E"), "F"))


def leaves(clade):
    return [clade] if isinstance(clade, str) else [leaf for part in clade for leaf in leaves(part)]


def mutated(random, letters, rate):
    changed = random.random(len(letters)) < rate
    return np.where(changed, random.choice(AMINO_ACIDS, len(letters)), letters)


def descend(random, letters, clade=SPECIES, height=3, rate=0.08):
    """The gene in each genome of the clade, under a molecular clock."""
    if isinstance(clade, str):
        return {clade: "".join(mutated(random, letters, 1 - (1 - rate) ** height))}
    return {
        genome: sequence
        for part in clade
        for genome, sequence in descend(
            random, mutated(random, letters, rate), part, height - 1, rate
        ).items()
    }


@pytest.fixture(scope="session")
def history():
    """Six genomes. A gene's name says what happened to it."""
    random = np.random.default_rng(4)
    genomes = {name: {} for name in leaves(SPECIES)}

    def fresh(length=220):
        return random.choice(AMINO_ACIDS, length)

    def add(name, copies):
        for genome, letters in copies.items():
            genomes[genome][name] = letters

    for number in range(20):
        add(f"core{number}", descend(random, fresh()))
    ancestor = fresh()
    for name in ("old1", "old2"):
        add(name, descend(random, mutated(random, ancestor, 0.07)))
    ancestor = fresh()
    add("mid", descend(random, mutated(random, ancestor, 0.08), SPECIES[1], 2))
    ancestor = mutated(random, ancestor, 0.04)
    for name in ("mid1", "mid2"):
        add(name, descend(random, mutated(random, ancestor, 0.04), SPECIES[0], 2))
    add("young", descend(random, fresh()))
    genomes["D"]["young2"] = genomes["D"]["young"][:-3] + "WWW"
    add("x", descend(random, fresh(200)))
    add("y", descend(random, fresh(260)))
    genomes["A"]["fused"] = genomes["A"].pop("x") + genomes["A"].pop("y")
    add("broken", descend(random, fresh(400)))
    letters = genomes["E"].pop("broken")
    genomes["E"] |= {"front": letters[:180], "back": letters[185:]}
    # A peptide that is too short to reach the first pass.
    add(
        "faint",
        dict.fromkeys("ABCDE", "MKTAYIAKQRQISFVKSHFSRQLEE") | {"F": "MKTAYIAKQRQISFVKSHFSRQLED"},
    )
    genomes["B"]["orphan"] = "".join(fresh())
    return genomes


@pytest.fixture(scope="session")
def proteomes(history, tmp_path_factory):
    return write_genomes(tmp_path_factory.mktemp("orthology") / "proteomes", **history)


@pytest.fixture(scope="session")
def finished(proteomes, tmp_path_factory):
    folder = tmp_path_factory.mktemp("orthology") / "project"
    allkin.run(proteomes, folder, threads=1)
    return folder
