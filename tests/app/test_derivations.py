"""Results that are derived from a release can fail, be skipped and be redone."""

from contextlib import contextmanager
from dataclasses import replace
from unittest.mock import patch

import pytest
from genome_samples import proteins, result_bytes, table, write_genomes
from harness.stops import linked_copy

import allkin
from allkin.pipeline.derivations import DERIVATIONS
from allkin.store.derived import NotDerived
from allkin.store.project import Project


@pytest.fixture(scope="module")
def files(tmp_path_factory):
    genomes = {name: proteins(seed, range(seed, 9)) for seed, name in enumerate("abc")}
    return write_genomes(tmp_path_factory.mktemp("in"), **genomes)


@pytest.fixture(scope="module")
def two(tmp_path_factory, files):
    allkin.run(files[:2], out := tmp_path_factory.mktemp("two"), threads=1)
    return out


@pytest.fixture
def out(tmp_path, two):
    return linked_copy(two, tmp_path / "out")


@contextmanager
def families_by(derive):
    with patch.dict(DERIVATIONS, families=replace(DERIVATIONS["families"], derive=derive)):
        yield


def out_of_memory(*_, **__):
    raise MemoryError


def test_pairs_outlast_families_that_fail(tmp_path, files, two):
    out = tmp_path / "out"
    with families_by(out_of_memory):
        with pytest.raises(allkin.AllkinError, match=r"release 1 are stored.*--skip families"):
            allkin.run(files[:2], out, threads=1)
        assert allkin.status(out)["state"] == "interrupted"
        assert len(allkin.Results(out).pairs()["score"]) == len(table(two))
        allkin.export(out, "pairs", tmp_path / "pairs.tsv")
        results = allkin.run([], out, skip="families")
    assert allkin.status(out)["state"] == "finished"
    assert table(out) == table(two)
    with pytest.raises(NotDerived, match=r"Release 1 of .* has no families"):
        results.families()
    assert allkin.run([], out).release.number == 1
    assert result_bytes(out) == result_bytes(two)


def test_family_ids_last_across_a_release_without_families(out, two, files):
    allkin.run(files[2], out, skip="families", threads=1)
    assert not (out / "results" / "families.tsv").exists()
    with pytest.raises(allkin.AllkinError, match="Release 1 is the last with families"):
        allkin.compact(out, keep=1)
    allkin.remove(out, "c")
    assert table(out, "families.tsv") == table(two, "families.tsv")


def test_settings_that_fail_leave_the_project_as_it_was(out):
    with families_by(out_of_memory), pytest.raises(MemoryError):
        allkin.find_families(out, inflation=1.1)
    assert allkin.run([], out).summary["family_parameters"]["inflation"] == 2


def test_readers_get_the_release_before_while_one_is_derived(out, files):
    derive, seen = DERIVATIONS["families"].derive, []

    def watched(*arguments, **options):
        seen.append(allkin.Results(out).release.number)
        return derive(*arguments, **options)

    with families_by(watched):
        assert allkin.run(files[2], out, threads=1).release.number == 2
    assert seen == [1]


def test_families_of_an_interrupted_project_align_nothing(out, files):
    with (
        patch.object(Project, "commit", side_effect=KeyboardInterrupt),
        pytest.raises(KeyboardInterrupt),
    ):
        allkin.run(files[2], out, threads=1)
    with patch("allkin.pipeline.changes.launch_workers", side_effect=AssertionError):
        allkin.find_families(out, inflation=4)
    status = allkin.status(out)
    assert (status["release"]["number"], status["change"]["added"]) == (2, ["c"])
    summary = allkin.run([], out, threads=1).summary
    assert (summary["release"], summary["family_parameters"]["inflation"]) == (3, 4)
    assert len(allkin.Results(out, 2).pairs()["score"]) == 8 < summary["counts"]["pairs"]


@pytest.mark.parametrize("method", ["fast", "paper"])
def test_new_descriptions_are_taken_with_no_alignment(tmp_path, method):
    out, letters = tmp_path / "out", proteins(1, range(4))
    allkin.run(write_genomes(tmp_path / "in", a=letters), out, method=method, threads=1)
    before = result_bytes(out)
    described = write_genomes(tmp_path / "in", a={f"{k} kinase": v for k, v in letters.items()})
    with patch("allkin.pipeline.changes.launch_workers", side_effect=AssertionError):
        assert allkin.run(described, out).release.number == 1
        for _ in range(2):
            release = allkin.run(described, out, replace=True).release
            assert (release.number, release.protein_description(3)) == (2, "kinase")
    assert result_bytes(out) == before
