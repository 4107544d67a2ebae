from dataclasses import asdict

import pytest
from harness.stops import linked_copy, states_during, stored_files
from store_samples import LETTERS, all_rows, change, expected_rows, genome

import allkin
from allkin.store.project import Project
from allkin.store.protein_pairs import count_protein_pairs
from allkin.store.release import Release


@pytest.mark.parametrize("numbers", [[1], [1, 2], [2, 3, 4], [1, 2, 4], [1, 2, 3, 4]])
def test_the_other_releases_stay_as_they_were(tmp_path, history, numbers):
    assert allkin.compact(tmp_path, numbers).given_up == numbers
    for number, genomes in history.items():
        if number in numbers:
            with pytest.raises(allkin.AllkinError, match=f"no longer has release {number}"):
                Release.open(tmp_path, number)
            continue
        release = Release.open(tmp_path, number)
        assert all_rows(release) == list(expected_rows(genomes))
        assert [asdict(release.read_genome(g.name)) for g in genomes] == [*map(asdict, genomes)]
        assert release.pair_count == sum(map(len, release.scan_pairs()))
    with Project.open(tmp_path) as project:
        release = change(project, [later := genome("d", LETTERS)], ["b"])
    every = list(expected_rows([history[5][0], history[5][2], later]))
    assert all_rows(release) == every
    assert count_protein_pairs(release)["pairs"] == sum(row[0] < row[1] for row in every)


def test_a_removed_genome_is_erased(tmp_path):
    with Project.open(tmp_path) as project:
        change(project, [genome("secret", [b"WWWWW", LETTERS[0]], ["hush1", "hush2"])])
        change(project, [genome("open", LETTERS[:2])])
        change(project, remove=["secret"])
    (audits := tmp_path / "audits").mkdir()
    for number in (1, 3):
        (audits / f"{Release.open(tmp_path, number).manifest.identity}.json").touch()
    allkin.compact(tmp_path, keep=1)
    release = Release.open(tmp_path)
    assert [path.stem for path in audits.iterdir()] == [release.manifest.identity]
    text = b"".join(release.tables.read(name) for name in ("genomes", "details", "names"))
    assert b"hush" not in text
    assert b"secret" not in text
    assert (release.lengths.tolist(), release.pair_count) == ([1, 5, 5], 3)


def test_a_kill_at_any_step_gives_the_same_bytes(tmp_path, history, tmp_path_factory):
    folder = tmp_path_factory.mktemp("stops")
    project = linked_copy(tmp_path, folder / "project")
    states = states_during(lambda: allkin.compact(project, [1, 2, 3]), project, folder)
    assert len(states) > 10
    for state in states:
        assert all_rows(Release.open(state, 4)) == list(expected_rows(history[4]))
        allkin.compact(state, [1, 2, 3])
        assert stored_files(state) == stored_files(project)


def test_refusals_lose_nothing(tmp_path, history):
    def refused(message, *numbers, **options):
        before = stored_files(tmp_path)
        with pytest.raises(allkin.AllkinError, match=message):
            allkin.compact(tmp_path, numbers, **options)
        assert stored_files(tmp_path) == before

    assert allkin.compact(tmp_path).releases == [1, 2, 3, 4, 5]
    refused("Release 5 is the newest", 1, 5)
    refused("has releases 1 to 5, not 6", 6)
    refused("keep 1 or more", keep=0)
    next(tmp_path.glob("store/data/release-000001-*")).unlink()
    refused("release-000001.* is missing", 2)
    with Project.open(tmp_path) as project:
        project.begin(remove=["a"])
    refused("has an unfinished change", 1)
