"""The store alone, with made-up pairs, against plain Python."""

import gzip
import itertools
import json
from dataclasses import asdict, replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from store_samples import (
    LETTERS,
    all_rows,
    as_set,
    change,
    expected_rows,
    genome,
    random_pairs,
    rows_of,
)

from allkin.align.pairs import PAIR
from allkin.core.errors import AllkinError
from allkin.protocol.runner import ThreadRunner
from allkin.store import (
    merging,
    pair_table,
    protein_pairs,
    segments,
    snapshot,
    writer,
)
from allkin.store.damage import Damaged
from allkin.store.genome import Genome
from allkin.store.memberships import all_cluster_rows
from allkin.store.project import Project
from allkin.store.release import Release
from allkin.store.tables import MEMBER, WHOLE
from allkin.store.text_rows import SIGNIFICANT, format_rows


@pytest.mark.parametrize("memory", [1 << 30, 20_000])
def test_every_release_keeps_its_pairs(tmp_path, history, memory):
    for number, genomes in history.items():
        release = Release.open(tmp_path, number)
        every = list(expected_rows(genomes))

        def found(release=release, **options):
            return rows_of(release, protein_pairs.protein_pairs(release, memory=memory, **options))

        assert found() == [row for row in every if row[0] < row[1]]
        assert found(both_directions=True, self_hits=True) == every
        assert found(genomes=["b"], where=lambda pairs: pairs["score"] > 500) == [
            row
            for row in every
            if row[0] < row[1] and row[0][0] == row[1][0] == "b" and row[2] > 500
        ]
        assert protein_pairs.count_protein_pairs(release)["pairs"] == len(found())


def test_homologs_are_found_from_either_side(tmp_path, history):
    for number, genomes in history.items():
        release, every = Release.open(tmp_path, number), list(expected_rows(genomes))
        for protein in ((g.name, name) for g in genomes for name in g.ids):
            homologs = protein_pairs.homologs(release, release.find_protein(*protein))
            expected = [row for row in every if row[0] == protein != row[1]]
            assert rows_of(release, [homologs]) == sorted(expected, key=lambda row: -row[2])


def test_table_has_the_same_bytes_at_any_memory_and_threads(tmp_path, history):
    release, path, written = Release.open(tmp_path), tmp_path / "pairs.tsv.gz", set()
    for memory, threads in ((1 << 30, 1), (20_000, 3)):
        chunks = protein_pairs.protein_pairs(release, memory=memory)
        with ThreadRunner(threads) as runner:
            pair_table.write_pairs(release, chunks, path, runner)
        written.add(path.read_bytes())
    [data] = written
    header, *lines = gzip.decompress(data).decode().splitlines()
    assert header.replace("\t", " ") == (
        "genome1 protein1 genome2 protein2 score distance variance identity "
        "start1 end1 start2 end2 biased"
    )
    assert lines == [
        "\t".join(map(str, (*one, *other, f"{score}.00\t50.00\t0.5000\t0.2500", *on_a, *on_b, 0)))
        for one, other, score, on_a, on_b in expected_rows(history[5])
        if one < other
    ]


def as_text(value, decimals):
    columns, none = np.array([[value]]), np.zeros(1, np.int64)
    return format_rows(columns, np.array([decimals]), np.frombuffer(b"", np.uint8), none).tobytes()


@settings(derandomize=True, deadline=None)
@given(st.floats(-1e10, 1e10), st.sampled_from([0, 2, 4]))
def test_numbers_are_written_to_their_last_decimal(value, decimals):
    text = as_text(value, decimals).decode().removesuffix("\n")
    assert len(text.partition(".")[2]) == decimals
    assert abs(float(text) - value) <= 0.52 * 10**-decimals


@pytest.mark.parametrize(
    ("value", "text"),
    [(7.7123e-6, b"0.000007712"), (999.999, b"1000.00"), (0.0, b"0.00"), (float("inf"), b"NA")],
)
def test_small_numbers_keep_four_digits(value, text):
    assert as_text(value, SIGNIFICANT) == text + b"\n"


def test_genome_comes_back_as_it_was_given(tmp_path):
    given = Genome(
        "é x",
        ["z|1", "<b>'\"", "a", "az"],
        [b"MKU*A", b"MKXXA", b"MKOBA", b"MKA"],
        ["zèbre \ufffd", "", "> x", ""],
        "some/file.faa",
        {"empty": "no residues"},
        {"odd_letters": 2},
    )
    with Project.open(tmp_path) as project:
        project.begin([given])
        release = project.commit()
    assert asdict(release.read_genome("é x")) == asdict(given)
    assert release.proteins()["sequence"].tolist() == [0, 0, 0, 1]
    assert [release.find_protein("é x", name) for name in given.ids] == [0, 1, 2, 3]
    assert release.find_proteins("z") == release.find_proteins("a\naz") == []
    with pytest.raises(
        AllkinError, match=r"no protein named 'empty'\. It was excluded: no residues"
    ):
        release.find_protein("é x", "empty")


def test_sequences_are_shared_while_they_live(tmp_path):
    x, y, z = LETTERS[:3]
    with Project.open(tmp_path) as project:
        change(project, [genome("small", [x]), genome("large", [y, x])])
        assert project.proteins().tolist() == [(0, 0, 0), (1, 0, 1), (2, 1, 1)]
        change(project, remove=["large"])
        change(project, [genome("later", [z, y, x])])
        assert project.proteins()["sequence"].tolist() == [1, 2, 3, 1]


def test_the_oldest_member_is_shown_for_a_removed_representative(tmp_path):
    x, y = LETTERS[:2]
    with Project.open(tmp_path) as project:
        project.begin([genome("a", [x]), genome("b", [y]), genome("c", [y])])
        members = [(0, 0, -1, True), (0, 1, -1, False), (1, 1, -1, True), (2, 0, 0, True)]
        project.add_members(np.array([(*row, *WHOLE) for row in members], MEMBER))
        project.commit()
        rows = np.concatenate(list(all_cluster_rows(change(project, remove=["a"]), memory=1)))
    assert rows.tolist() == [(0, 1, True), (0, 2, False), (1, 1, True), (1, 2, False)]


def test_only_checkpointed_work_survives_and_readers_see_none_of_it(tmp_path):
    rows = np.zeros(40, PAIR)
    rows["score"] = np.arange(40)
    with Project.open(tmp_path) as project:
        change(project, [genome("a", LETTERS[:1])])
        project.begin([genome("b", LETTERS)])
        project.add_segment(segments.build_segment(rows[:20]))
        project.checkpoint({"mark": project.mark()})
        project.add_segment(segments.build_segment(rows[30:]))
        assert project.draft.pair_count == 21
        assert [g.name for g in Release.open(tmp_path).genomes] == ["a"]
    with Project.open(tmp_path) as project:
        mark = project.state["mark"]
        project.add_segment(segments.build_segment(rows[20:]))
        project.checkpoint({})
        scores = np.concatenate([chunk["score"] for chunk in project.draft.scan_pairs(["score"])])
        assert sorted(scores[1:]) == list(range(40))
        assert sum(map(len, project.select_pairs([0], mark=mark))) == 21
        project.abandon()
        assert change(project, [genome("c", LETTERS[1:2])]).pair_count == 3


def test_settings_come_from_the_project(tmp_path):
    with Project.open(tmp_path, method="paper", representatives=3, min_score=100) as project:
        change(project, [genome("a", LETTERS[:1])])
    with Project.open(tmp_path, method=None, representatives=3, min_score=100) as project:
        assert (project.settings.method, project.settings.rule.first_pass_score) == ("paper", 75)
    message = "representatives is 3, not 2; min_span is 30, not 5"
    with (
        pytest.raises(AllkinError, match=message),
        Project.open(tmp_path, representatives=2, min_span=5),
    ):
        pass


def test_somebody_elses_folder_is_left_alone(tmp_path):
    (tmp_path / "results").mkdir()
    with (
        pytest.raises(AllkinError, match="its results would be overwritten"),
        Project.open(tmp_path),
    ):
        pass
    assert [path.name for path in tmp_path.iterdir()] == ["results"]


def test_damage_and_later_formats_are_named(tmp_path, history):
    with pytest.raises(AllkinError, match="has releases 1 to 5, not 6"):
        Release.open(tmp_path, 6)
    segment = next(tmp_path.glob("store/data/pairs-*"))
    segment.write_bytes(b"")
    with pytest.raises(AllkinError, match=f"{segment.name} has the wrong size"):
        list(Release.open(tmp_path).scan_pairs())
    (tmp_path / "project.json").write_text(json.dumps({"format": 3}))
    with pytest.raises(AllkinError, match=r"has project format 3.*Upgrade allkin"):
        Release.open(tmp_path)


def test_new_descriptions_belong_to_the_releases_that_follow(tmp_path):
    old = genome("a", LETTERS[:7])
    columns = {"gene": [f"gene{k}" for k in range(7)]}
    new = replace(old, descriptions=list("tuvwxyz"), organism="E. coli", annotation=columns)
    with Project.open(tmp_path) as project:
        first = change(project, [old])
        project.begin(annotate=[new])
        second = project.commit()
    assert asdict(Release.open(tmp_path, 1).read_genome("a")) == asdict(old)
    assert asdict(Release.open(tmp_path, 2).read_genome("a")) == asdict(new)
    assert second.annotation(6) == {"description": "z", "gene": "gene6"}
    assert first.manifest.identity == second.manifest.identity
    assert first.fingerprint != second.fingerprint


def test_each_release_knows_its_own_new_pairs(tmp_path, history):
    releases = [Release.empty(tmp_path), *(Release.open(tmp_path, n) for n in history)]
    assert len(list(tmp_path.glob("store/data/pairs-*"))) < 3
    for before, after in itertools.pairwise(releases):
        new = as_set(after.scan_new_pairs(before))
        assert sorted(as_set(before.scan_pairs()) + new) == as_set(after.scan_pairs())
        assert as_set(map(segments.read_segment, after.packed_pairs(since=before))) == new
        assert after.pair_count == before.pair_count + len(new)


def test_a_reader_outlasts_the_merging_of_its_files(tmp_path):
    with Project.open(tmp_path) as project:
        change(project, [first := genome("a", LETTERS[:16])])
        reader, files = Release.open(tmp_path), set(tmp_path.glob("store/data/[pt]*"))
        change(project, [genome("b", LETTERS[12:24])])
    assert not any(file.exists() for file in files)
    assert all_rows(reader) == list(expected_rows([first]))


def test_files_stay_few_and_full_ones_are_left_alone(tmp_path, monkeypatch):
    for module in (merging, snapshot, writer):
        monkeypatch.setattr(module, "FULL_BYTES", 9000)
    genomes, full = [genome(f"g{k}", [letters]) for k, letters in enumerate(LETTERS)], set()
    with Project.open(tmp_path) as project:
        for each in genomes:
            release = change(project, [each])
            files = {segment.file for segment in project.contents.segments}
            assert full <= files
            full = {file for file in files if file.size >= 9000}
            assert len(files - full) <= 3 >= len(project.contents.parts)
    assert full
    assert all_rows(release) == list(expected_rows(genomes))


def test_workers_build_and_merge_segments_on_one_side_of_a_mark(tmp_path, monkeypatch):
    monkeypatch.setattr(merging, "FAN_IN", 4)
    pairs = random_pairs(1, 300, len(LETTERS))
    with Project.open(tmp_path) as project:
        project.begin([genome("a", LETTERS)])
        for number, some in enumerate(np.split(pairs, 30)):
            if number == 13:
                project.add_members(np.zeros(3, MEMBER))
                mark = project.mark()
            assert project.add_segment(segments.build_segment(some)) == 10
            if merge := project.next_merge():
                project.checkpoint({})
                for _ in range(2):
                    project.finish_merge(merge, segments.merge_segments(merge.parts))
        project.add_members(np.ones(2, MEMBER))
        project.checkpoint({})
        assert len(project.contents.change.segments) < 15
        assert as_set(project.draft.scan_pairs()) == as_set([pairs])
        assert as_set(map(segments.read_segment, project.packed_pairs(None, mark))) == as_set(
            [pairs[:130]]
        )
        project.roll_back(mark)
        release = project.commit()
    assert as_set(release.scan_pairs()) == as_set([pairs[:130]])
    assert np.concatenate([*release.scan_members()]).tolist() == [(0, 0, 0, False, 0, 0)] * 3
    assert release.read_genome("a").letters == LETTERS


def test_a_segment_from_a_worker_is_checked(tmp_path):
    whole = segments.build_segment(random_pairs(1, 6, 3))
    with Project.open(tmp_path) as project:
        project.begin([genome("a", LETTERS[:2])])
        with pytest.raises(Damaged, match="names a sequence that the project does not have"):
            project.add_segment(whole)
        with pytest.raises(Damaged, match="does not match its checksum"):
            project.add_segment(b"?" + whole[1:])
