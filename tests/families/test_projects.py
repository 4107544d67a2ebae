"""Families of real runs, through the command line and the API."""

import json
import shutil

import numpy as np
import pytest
from family_samples import read_abc, read_table
from genome_samples import AMINO_ACIDS, proteins, write_genomes

import allkin
from allkin.cli.main import main


def shuffled_low_complexity(seed):
    random = np.random.default_rng(seed)
    letters = np.array([*"N" * 120, *"K" * 60, *"Q" * 40, *AMINO_ACIDS, *AMINO_ACIDS])
    return {f"low{k}": "".join(random.permutation(letters)) for k in range(3)}


@pytest.fixture(scope="module")
def original(tmp_path_factory):
    """Ancestor 1 has two copies in b, c lacks ancestor 2, and `tiny` is too short to align."""
    folder = tmp_path_factory.mktemp("families")
    paths = write_genomes(
        folder,
        a=proteins(1) | shuffled_low_complexity(1) | {"tiny": "MKV", "empty": ""},
        b=proteins(2) | shuffled_low_complexity(2) | {"tiny": "MKV", '="q': proteins(9)["p1"]},
        c=proteins(3, [0, 1, *range(3, 12)]),
    )
    allkin.run(paths, folder / "project", threads=1, keep_biased=True)
    return folder / "project"


@pytest.fixture
def project(original, tmp_path):
    return shutil.copytree(original, tmp_path / "project")


def family_of(folder):
    return {(r["genome"], r["protein"]): r["family"] for r in read_table(folder / "families.tsv")}


def summary(project):
    return json.loads((project / "results" / "summary.json").read_text())


def test_the_tables_add_up(original):
    results = original / "results"
    family = family_of(results)
    assert len(family) == len(read_table(results / "families.tsv")) == 16 + 17 + 11
    assert [row["protein"] for row in read_table(results / "excluded.tsv")] == ["empty"]
    assert family["a", "tiny"] == family["b", "tiny"]
    assert family["b", '="q'] == family["a", "p1"] == "F0000001"
    counts = read_table(results / "family_counts.tsv")
    assert counts[0] == {"family": "F0000001", "a": "1", "b": "2", "c": "1", "total": "4"}
    assert [sum(int(row[genome]) for row in counts) for genome in "abc"] == [16, 17, 11]
    single = read_table(results / "single_copy_families.tsv")
    assert sorted(row["c"] for row in single) == sorted(f"p{k}" for k in (0, *range(3, 12)))
    assert all(row["a"] == row["b"] == row["c"] for row in single)


def test_low_complexity_joins_families_only_on_request(original, tmp_path):
    def families_of_decoys(folder):
        return {family for (_, name), family in family_of(folder).items() if "low" in name}

    assert len(families_of_decoys(original / "results")) == 6
    assert main(["families", str(original), "--biased", "-o", str(tmp_path)]) == 0
    assert len(families_of_decoys(tmp_path)) == 1
    assert {row["event"] for row in read_table(tmp_path / "family_changes.tsv")} == {"merge"}
    assert summary(original)["release"] == 1


def test_new_settings_become_a_release_and_last(project, tmp_path):
    before = family_of(project / "results")
    assert main(["families", str(project), "--missing", "1", "--weight", "bits"]) == 0
    single = read_table(project / "results" / "single_copy_families.tsv")
    assert sorted(row["a"] for row in single if not row["c"]) == ["p2", "tiny"]

    allkin.run(write_genomes(tmp_path / "more", d=proteins(4, [5, 20])), project, threads=1)
    assert summary(project)["release"] == 3
    assert summary(project)["family_parameters"]["weight"] == "bits"
    assert summary(project)["counts"]["components_clustered"] == 1
    after = family_of(project / "results")
    assert before.items() < after.items()
    assert after["d", "p5"] == before["a", "p5"]

    allkin.remove(project, "d")
    assert family_of(project / "results") == before
    (change,) = read_table(project / "results" / "family_changes.tsv")
    assert list(change.values()) == ["4", "removed", after["d", "p20"], "", "1"]


def test_several_inflations_with_fasta_files_and_the_graph(project, tmp_path):
    extras = {"fasta": tmp_path / "fasta", "abc": tmp_path / "graph.abc"}
    low, high = allkin.find_families(project, inflation=[3, 1.5], weight="anchored", **extras)
    assert (low.folder, high.settings.inflation) == (project / "families" / "inflation-1.5", 3)
    assert summary(project)["release"] == 1
    table = read_table(high.folder / "families.tsv")
    assert high.families()["protein"].tolist() == [row["protein"] for row in table]
    files = {path.stem: path.read_text() for path in (tmp_path / "fasta/inflation-3.0").iterdir()}
    assert sum(text.count(">") for text in files.values()) == len(table)
    assert files["F0000001"].startswith(f">a|p1\n{proteins(1)['p1']}\n")
    assert files["singletons"].count(">") == 6
    assert frozenset(("a|p0", "c|p0")) in read_abc(tmp_path / "graph.abc")


def test_fasta_ids_have_no_blanks(tmp_path):
    paths = write_genomes(tmp_path / "in", **{"E. coli K-12": proteins(1, range(2))})
    allkin.run(paths, tmp_path / "out", threads=1)
    allkin.find_families(tmp_path / "out", fasta=tmp_path / "fasta")
    first = (tmp_path / "fasta" / "singletons.faa").read_text().split()[0]
    assert first == ">E._coli_K-12|p0"


def test_the_project_s_results_are_not_overwritten(project):
    with pytest.raises(allkin.AllkinError, match="is a project's own"):
        allkin.find_families(project, project / "results", inflation=6)


def test_a_project_is_evaluated_with_every_weight(original):
    scores = allkin.evaluate_families(original / "results" / "families.tsv", original, inflation=2)
    assert [score.f_score for score in scores] == [1] * 6
