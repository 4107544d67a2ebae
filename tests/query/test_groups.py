import random
from collections import Counter
from types import SimpleNamespace

import numpy as np
import pytest

from allkin.families.membership import Membership
from allkin.query.groups import CLASSES, ProteinGroups
from allkin.store.columns import Labels, records


def test_a_row_of_the_summary(catalog):
    groups = catalog.orthogroups
    rows = {row["gene"]: row for row in records(groups.columns())}
    assert {gene: row["description"] for gene, row in rows.items()} == {
        "recA": "Protein RecA",
        "gyrB": "DNA gyrase subunit B",
        "gyrA": "DNA gyrase subunit A",
        "recX": "Regulator of RecA",
    }
    assert {(row["proteins"], row["genomes"], row["class"]) for row in rows.values()} == {
        (3, 3, "core")
    }
    assert records(groups.columns(groups.numbers[::-1])) == list(rows.values())[::-1]


@pytest.mark.parametrize(
    ("genes", "products", "expected"),
    [
        (["TP53", "tp53", "tp53", "Trp53", ""], ["b", "b", "a", "", ""], ("tp53", "b")),
        (["cysA", "malK", "potA"], ["", "", ""], ("", "")),
        (["recA_1", "recA_2", "MG_003"], ["Hypothetical"] * 2 + ["x"], ("recA", "x")),
        (["", "", ""], ["", "", "hypothetical protein"], ("", "hypothetical protein")),
    ],
)
def test_consensus_names(genes, products, expected):
    names = SimpleNamespace()
    for column, texts in (("gene", genes), ("product", products)):
        labels = sorted({"", *texts})
        setattr(names, column, np.array([labels.index(text) for text in texts]))
        setattr(names, f"{column}s", Labels.of(labels))
    groups = made_up([1] * len(genes), [0] * len(genes), names=names)
    gene, product = (each.labels.take(each.codes)[0] for each in groups.consensus(groups.numbers))
    assert (gene, product) == expected


def made_up(numbers, genomes, sequences=(), lengths=(), names=None):
    stored = [SimpleNamespace(id=k, name=f"g{k}") for k in range(max(genomes) + 1)]
    release = SimpleNamespace(
        all_genomes=stored,
        protein_table={"genome": np.array(genomes), "sequence": np.array(sequences)},
        protein_order=np.argsort(genomes, kind="stable"),
        lengths=np.array(lengths),
    )
    return ProteinGroups(release, stored, lambda: names, "family", np.array(numbers), str, int)


def test_the_borders_of_the_classes():
    counts = [200, 198, 197, 190, 189, 30, 29, 1]
    numbers = [number for number, count in enumerate(counts, 1) for _ in range(count)]
    groups = made_up(numbers, [genome for count in counts for genome in range(count)])
    assert [list(CLASSES)[k] for k in groups.classes(groups.numbers)] == [
        name for name in ("core", "soft_core", "shell", "cloud") for _ in range(2)
    ]


def test_a_representative_has_the_median_length_and_then_the_commonest_sequence():
    lengths = [20, 100, 100, 900]
    groups = made_up([1] * 7 + [2] * 2, range(9), [0, 1, 2, 2, 3, 3, 3, 3, 0], lengths)
    assert groups.representatives(groups.numbers).tolist() == [2, 7]


def test_counts_and_single_copies_against_counting_by_hand():
    chance = random.Random(3)
    cells = [(chance.randrange(1, 60), chance.randrange(4)) for _ in range(200)]
    numbers, genomes = np.array(cells).T
    groups = Membership(numbers, genomes, list("abcd"), genomes.argsort())
    copies = Counter(cells)
    rows = {number: [copies[number, genome] for genome in range(4)] for number, _ in sorted(cells)}
    assert groups.counts(groups.numbers).T.tolist() == list(rows.values())
    for missing in range(5):
        expected = [k for k, row in rows.items() if max(row) == 1 and row.count(0) <= missing]
        assert groups.single_copy(missing).tolist() == expected
