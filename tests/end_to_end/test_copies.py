"""Backups and snapshots of a project."""

import shutil
import subprocess

import pytest
from genome_samples import proteins, table, write_genomes

import allkin


@pytest.fixture
def files(tmp_path):
    return write_genomes(tmp_path / "in", **{n: proteins(k, range(5)) for k, n in enumerate("abc")})


def genomes_in_tables(project):
    return {row[1] for row in table(project, "families.tsv")}


@pytest.mark.parametrize("emptied", [True, False])
def test_results_follow_a_restored_store(tmp_path, files, emptied):
    allkin.run(files[0], out := tmp_path / "out", threads=1)
    shutil.copytree(out / "store", tmp_path / "backup")
    allkin.run(files[1], out, threads=1)
    if emptied:
        shutil.rmtree(out / "store")
    shutil.copytree(tmp_path / "backup", out / "store", dirs_exist_ok=True)
    allkin.run(files[2], out, threads=1)
    assert genomes_in_tables(out) == {"a", "c"}


def test_a_copy_by_hard_links_is_independent(tmp_path, files):
    out, snapshot = tmp_path / "out", tmp_path / "snapshot"
    allkin.run(files[0], out, threads=1)
    subprocess.run(["cp", "-al", out, snapshot], check=True)
    allkin.run(files[1], out, threads=1)
    allkin.run(files[2], snapshot, threads=1)
    for project, names in ((out, {"a", "b"}), (snapshot, {"a", "c"})):
        assert (
            genomes_in_tables(project) == set(allkin.Results(project).families()["genome"]) == names
        )
        assert allkin.verify(project).damaged == []
