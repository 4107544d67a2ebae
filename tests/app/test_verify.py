"""Damaged projects."""

import json
from collections import Counter

import pytest
from genome_samples import proteins, result_bytes, write_genomes
from harness.damage import DamageTrials, read_everything
from harness.stops import linked_copy, stored_files

import allkin


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    genomes = {name: proteins(seed, range(seed, 9)) for seed, name in enumerate("abcd")}
    return write_genomes(tmp_path_factory.mktemp("in"), **genomes)


@pytest.fixture(scope="module")
def whole(tmp_path_factory, files):
    out = tmp_path_factory.mktemp("whole")
    allkin.run(files[:2], out, threads=1)
    allkin.run(files[2], out, threads=1)
    return out


@pytest.fixture
def out(tmp_path, whole):
    return linked_copy(whole, tmp_path / "out")


def flip(path):
    data = bytearray(path.read_bytes())
    data[len(data) // 3] ^= 4
    path.unlink()
    path.write_bytes(data)


def test_damage_gives_the_right_result_or_names_the_file(tmp_path, whole, files):
    trials = DamageTrials(whole, files[3], tmp_path)
    outcomes = Counter(outcome for seed in range(10) for outcome in trials.run(seed))
    assert outcomes.keys() == {"right", "refused"}


@pytest.mark.parametrize(
    "pattern",
    [
        "project.json",
        "store/contents.json",
        "store/spare.json",
        "store/data/release-000002-*",
        "store/data/[bflo]*",  # all derived results
        "results/families.tsv",
    ],
)
@pytest.mark.parametrize("harm", [flip, lambda path: path.unlink()])
def test_what_follows_from_the_rest_is_rebuilt(out, whole, pattern, harm):
    paths = sorted(out.glob(pattern))
    for path in paths:
        harm(path)
    outcome = allkin.verify(out, threads=1)
    assert sorted((each.file, each.rebuilt) for each in outcome.damaged) == [
        (str(path), True) for path in paths
    ]
    assert outcome.changed == []
    assert stored_files(out) == stored_files(whole)
    assert result_bytes(out) == result_bytes(whole)
    assert allkin.verify(out).damaged == []


def test_lost_pairs_are_named_and_nothing_else_is_touched(out, command):
    assert command("verify", out)[1].endswith("The project is whole.\n")
    flip(path := next(out.glob("store/data/pairs-*")))
    before = stored_files(out)
    status, printed, error = command("verify", out, "--json")
    assert status == 1
    assert json.loads(printed)["damaged"] == [
        {"file": str(path), "problem": "does not match its checksum", "rebuilt": False}
    ]
    assert "Restore those files from a backup" in error
    assert stored_files(out) == before


@pytest.mark.parametrize("pattern", ["store/data/release-*", "store/*.json", "project.json"])
def test_a_missing_file_costs_no_other(out, pattern):
    for path in out.glob(pattern):
        path.unlink()
    before = stored_files(out)
    with pytest.raises(allkin.AllkinError, match=r"\.json is missing"):
        allkin.run([], out)
    assert stored_files(out) == before


def test_a_project_outlives_an_old_manifest(out, whole, files):
    next(out.glob("store/data/release-000001-*")).unlink()
    assert allkin.run(files[3], out, threads=1).summary["counts"]["genomes"] == 4
    assert read_everything(out, 2) == read_everything(whole, 2)
    assert not allkin.verify(out).whole
    allkin.compact(out, 1)
    assert allkin.verify(out).whole
