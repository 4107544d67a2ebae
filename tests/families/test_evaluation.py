from collections import Counter, defaultdict

import numpy as np
import pytest
from family_samples import hit, read_table

import allkin
from allkin.cli.main import main
from allkin.families.fragments import fragment
from allkin.store.genome import Genome


@pytest.fixture
def two_triangles(tmp_path):
    """Families A and B are bridged by one weak hit, and one member of C has no hit."""
    links = [(f"{x}|{f}", f"{y}|{f}", 500) for f in "AB" for x, y in ("xy", "xz", "yz")]
    links += [("x|A", "x|B", 40), ("x|C", "y|C", 500), ("x|other", "x|C", 400)]
    (tmp_path / "hits.tsv").write_text("".join(hit(*link) for link in links))
    rows = "".join(f"{family}\t{genome}\t{family}\n" for family in "ABC" for genome in "xyz")
    (tmp_path / "curated.tsv").write_text("family\tgenome\tprotein\n" + rows)
    return tmp_path / "curated.tsv", tmp_path / "hits.tsv"


def test_scores_and_histograms(two_triangles):
    curated, hits = two_triangles
    components, clusters = allkin.evaluate_families(curated, hits=hits, weight="bits", inflation=2)
    assert (components.weight, components.exact, components.families) == ("components", 0, 3)
    assert (components.precision, components.recall) == (7 / 16, 7 / 9)
    assert (components.sensitivity, components.specificity) == ([0, 3], [0, 1, 1])
    assert (clusters.exact, clusters.precision, clusters.f_score) == (2, 1, 14 / 16)
    assert (clusters.sensitivity, clusters.specificity) == ([0, 3], [0, 3])


def test_a_protein_in_two_curated_families_counts_for_the_last(two_triangles):
    curated, hits = two_triangles
    curated.write_text(curated.read_text() + "D\tz\tC\n")
    score = allkin.evaluate_families(curated, hits=hits, weight="bits", inflation=2)[1]
    assert (score.exact, score.families) == (4, 4)


def test_the_command_writes_tables_and_plots(two_triangles, tmp_path, capsys):
    curated, hits = two_triangles
    options = ["--curated", curated, "--hits", hits, "-o", tmp_path / "out", "-I", "1.1:1.4:0.1,3"]
    assert main(["evaluate", *map(str, options)]) == 0
    assert "2 of 3" in capsys.readouterr().out
    scores = read_table(tmp_path / "out" / "scores.tsv")
    assert [row["inflation"] for row in scores[:6]] == ["", "1.1", "1.2", "1.3", "1.4", "3"]
    totals = Counter()
    for row in read_table(tmp_path / "out" / "histograms.tsv"):
        totals[row["weight"], row["inflation"]] += int(row["count"]) * (row["measure"][1] == "e")
    assert list(totals.values()) == [3] * len(scores)
    for name in ("scores.png", "histograms.png"):
        assert (tmp_path / "out" / name).read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ("A\tq\tnone\n", "None of the curated proteins was found"),
        ("A\tx\t\n", "line 2: a cell is empty"),
    ],
)
def test_unusable_curated_families_are_refused(two_triangles, rows, message):
    curated, hits = two_triangles
    curated.write_text("family\tgenome\tprotein\n" + rows)
    with pytest.raises(allkin.AllkinError, match=message):
        allkin.evaluate_families(curated, hits=hits)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1", "must be from 1.05 to 30"),
        ("nan", "must be from 1.05 to 30"),
        ("2:3", "is not a number or FIRST:LAST:STEP"),
        ("2:inf:1e-9", "at most 100 values"),
    ],
)
def test_bad_inflations_are_usage_errors(capsys, text, message):
    assert main(["families", "project", "-I", text]) == 2
    assert message in capsys.readouterr().err


def cut(scheme, lengths, **options):
    """The pieces of each protein, for three genomes with one family for each length."""
    random = np.random.default_rng(0)
    names = [f"p{k}" for k in range(len(lengths))]
    letters = [random.integers(65, 90, length, np.uint8).tobytes() for length in lengths]
    genomes = [Genome(name, names, letters, [""] * len(names)) for name in "abc"]
    curated = {(genome, name): name for genome in "abc" for name in names}
    options = {"even": False, "shuffled": False, "seed": 1} | options
    results, families = fragment(genomes, curated, scheme, **options)
    pieces = defaultdict(list)
    for genome in results:
        for name, piece in zip(genome.ids, genome.letters, strict=True):
            assert families[genome.name, name] == name.split("---")[0]
            pieces[genome.name, families[genome.name, name]].append(piece)
    assert [b"".join(parts) for parts in pieces.values()] == 3 * letters
    return {key: tuple(map(len, parts)) for key, parts in pieces.items()}


def test_even_cuts_leave_the_rest_to_the_last_piece():
    assert list(cut("123", [101], even=True).values()) == [(101,), (50, 51), (33, 33, 35)]


def test_random_cuts_take_every_legal_place():
    found = set(cut("333", [32] * 40).values())
    assert found == {(a, b, 32 - a - b) for a in (10, 11, 12) for b in range(10, 23 - a)}


def test_proteins_shorter_than_the_scheme_lose_nothing():
    assert cut("999", [1, 3])["a", "p1"] == (1, 1, 1)


def test_shuffling_keeps_each_family_s_digits():
    pieces = cut("123", [90] * 20, shuffled=True)
    orders = {tuple(len(pieces[genome, f"p{k}"]) for genome in "abc") for k in range(20)}
    assert len(orders) > 3
    assert {tuple(sorted(order)) for order in orders} == {(1, 2, 3)}
    assert pieces == cut("123", [90] * 20, shuffled=True)


def test_the_fragment_command(tmp_path, capsys):
    (tmp_path / "a.faa").write_text(">p kinase\nMKVLEFWQPI\n")
    (tmp_path / "curated.tsv").write_text("family\tgenome\tprotein\nK\ta\tp\n")
    options = [tmp_path / "a.faa", "--curated", tmp_path / "curated.tsv", "-o", tmp_path / "out"]
    command = ["fragment", *map(str, options), "--even", "--scheme"]
    assert main([*command, "22"]) == 1
    assert "one digit from 1 to 9 for each of the 1 genomes" in capsys.readouterr().err
    assert main([*command, "2"]) == 0
    text = (tmp_path / "out" / "proteomes" / "a.faa").read_text()
    assert text == ">p---1of2 kinase\nMKVLE\n>p---2of2 kinase\nFWQPI\n"
    assert [row["family"] for row in read_table(tmp_path / "out" / "families.tsv")] == ["K", "K"]
    assert main([*command, "2"]) == 1
    assert "is not an empty folder" in capsys.readouterr().err
