"""format_1.tar.gz is a project that version 0.1.0 wrote, and the tables of each of its releases.

It added a and b with curated clusters, added c, removed a, changed the inflation, replaced b, and
was interrupted while it added d. Its service has a genome queued.
"""

import gzip
import shutil
import tarfile
from pathlib import Path

import pytest
from harness.stops import states_during, stored_files

import allkin
from allkin.align.scoring import Scoring
from allkin.store.project import Project
from allkin.store.release import Release


@pytest.fixture
def old(tmp_path):
    with tarfile.open(Path(__file__).with_name("format_1.tar.gz")) as archive:
        archive.extractall(tmp_path, filter="data")
    # Left out of the archive for its size.
    assert (tmp_path / "project/store/scoring.bin").write_bytes(
        Scoring.gonnet().to_bytes()
    ) == 4476576
    return tmp_path / "project"


def expected(project, number, name):
    data = (project.parent / "expected" / str(number) / name).read_bytes()
    lines = (gzip.decompress(data) if name.endswith(".gz") else data).decode().splitlines()
    return [line.split("\t") for line in lines[1:]]


def rows(table, *columns):
    return [list(row) for row in zip(*(table[column] for column in columns), strict=True)]


def assert_release(project, number):
    results = allkin.Results(project, number)
    families = rows(results.families(), "family", "genome", "protein")
    assert families == expected(project, number, "families.tsv")
    pairs = rows(results.pairs(), "genome1", "protein1", "genome2", "protein2", "score")
    written = expected(project, number, "pairs.tsv.gz")
    assert [[*row[:4], f"{row[4]:.2f}"] for row in pairs] == [row[:5] for row in written]
    assert results.summary["counts"]["pairs"] == len(written)


def assert_whole(project):
    for number in range(1, 6):
        assert_release(project, number)
        changes = Release.open(project, number).family_changes
        assert len(changes) == len(expected(project, number, "family_changes.tsv"))
    first = Release.open(project, 1)
    assert first.protein_letters(first.find_protein("a", "p1")).endswith(b"UUU")
    assert first.protein_description(first.find_protein("b", "p7")) == "about p7"
    assert list(first.excluded(first.genome("a"))) == ["empty"]
    assert first.curation[0].representatives == (("b", "p2"),)
    assert first.settings.rule.keep_biased
    assert first.settings.all_isoforms
    assert Release.open(project).manifest.family_settings["inflation"] == 3
    assert allkin.status(project)["change"] == {"added": ["d"], "removed": []}


def files(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def migrate(project):
    with Project.open(project):
        pass


def test_readers_open_it_and_write_nothing(old):
    before = files(old)
    assert_whole(old)
    assert len(allkin.Results(old).homologs("c", "p5")["score"]) == 1
    assert allkin.verify(old).whole
    assert files(old) == before


def test_a_writer_migrates_every_release_and_begins_the_open_change_again(old):
    queue = files(old / "service")
    migrate(old)
    assert {path.name for path in (old / "store").iterdir()} == {
        "contents.json",
        "spare.json",
        "data",
    }
    assert_whole(old)
    assert allkin.run([], old, threads=1).release.number == 6
    assert_release(old, 6)
    assert files(old / "service") == queue
    assert allkin.verify(old).damaged == []


def test_a_kill_at_any_step_gives_the_same_bytes(old, tmp_path):
    states = states_during(lambda: migrate(old), old, tmp_path)
    assert len(states) > 30
    for state in states:
        assert_release(state, 5)
        migrate(state)
        assert stored_files(state) == stored_files(old)
        assert (state / "project.json").read_bytes() == (old / "project.json").read_bytes()


def test_a_backup_of_the_old_store_can_be_restored(old, tmp_path):
    shutil.copytree(old / "store", tmp_path / "backup")
    migrate(old)
    shutil.rmtree(old / "store")
    shutil.copytree(tmp_path / "backup", old / "store")
    assert_whole(old)
    migrate(old)
    assert_whole(old)


@pytest.mark.parametrize("lost", ["000005.json", "*"])
def test_without_its_newest_manifest_nothing_is_deleted(old, lost):
    for path in old.glob(f"store/releases/{lost}"):
        path.unlink()
    before = files(old / "store")
    with pytest.raises(allkin.AllkinError, match=r"00000[15]\.json is missing"):
        migrate(old)
    assert files(old / "store") == before


def test_an_old_manifest_may_be_lost(old):
    (old / "store/releases/000002.json").unlink()
    assert [Path(each.file).name for each in allkin.verify(old).damaged] == ["000002.json"]
    migrate(old)
    for number in (1, 3, 4, 5):
        assert_release(old, number)
