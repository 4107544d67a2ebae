"""The store alone, with made-up pairs, against plain Python."""

import gzip
import itertools
import json
import random
import time
from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from allkin.align.pairs import PAIR
from allkin.core.errors import AllkinError
from allkin.protocol.runner import ThreadRunner
from allkin.store import lock, pair_table, protein_pairs, segments, tables, text_tables
from allkin.store.genome import Genome
from allkin.store.memberships import all_cluster_rows
from allkin.store.project import MEMBER, Project
from allkin.store.release import Release
from allkin.store.text_rows import SIGNIFICANT, format_rows

LETTERS = [b"MK" + bytes(three) for three in itertools.product(b"ACD", repeat=3)]


@pytest.fixture(autouse=True)
def tiny_chunks(monkeypatch):
    monkeypatch.setattr(tables, "SCAN_ROWS", 17)
    monkeypatch.setattr(segments, "PAGE_ROWS", 8)
    monkeypatch.setattr(segments, "INDEX_PAGE_ROWS", 8)
    monkeypatch.setattr(segments, "CHUNK_PAGES", 3)
    monkeypatch.setattr(protein_pairs, "CHUNK_ROWS", 50)
    monkeypatch.setattr(text_tables, "BLOCK_CELLS", 800)


def genome(name, letters, ids=None):
    ids = ids or [f"p{k}" for k in range(len(letters))]
    return Genome(name, ids, list(letters), [f"about {each}" for each in ids])


def made_up_pair(one, other):
    """A function of two residue strings: score, range on `one`, range on `other`, kept."""
    draw = random.Random(min(one, other) + max(one, other))
    ranges = {each: (draw.randint(1, 9), draw.randint(10, 99)) for each in sorted({one, other})}
    return draw.randint(200, 900), ranges[one], ranges[other], draw.random() < 0.7


def change(project, add=(), remove=()):
    project.begin(add, remove)
    sequences, live = project.sequences(), set(project.proteins()["sequence"].tolist())
    texts = [bytes(b"ARNDCQEGHILKMFPSTWYVX"[r] for r in sequences[k]) for k in sequences.ids]
    rows = []
    for a, b in itertools.combinations_with_replacement(sorted(live), 2):
        if b >= project.first_new_sequence:
            score, on_a, on_b, kept = made_up_pair(texts[a], texts[b])
            rows.append((a, b, score, 50, 0.5, *on_a, *on_b, 8, 2, 0, kept, False))
    random.Random(0).shuffle(rows)
    project.add_pairs(np.array(rows, PAIR))
    project.checkpoint({})
    return project.commit()


def expected_rows(genomes):
    """Every ordered pair of proteins, and each protein with itself."""
    every = sorted((g.name, *each) for g in genomes for each in zip(g.ids, g.letters, strict=True))
    for (*one, a), (*other, b) in itertools.product(every, repeat=2):
        score, on_a, on_b, kept = made_up_pair(a, b)
        if kept:
            yield tuple(one), tuple(other), score, on_a, on_b


def rows_of(release, chunks):
    def name(protein):
        return release.genome_of(protein).name, release.protein_names([protein])[0]

    return [
        (name(first), name(second), score, (start1, end1), (start2, end2))
        for chunk in chunks
        for first, second, score, _, _, start1, end1, start2, end2, *_ in chunk.tolist()
    ]


@pytest.fixture
def history(tmp_path):
    """Additions, a removal, a replacement and a return. Gives each release's genomes."""
    draw = random.Random(1)
    b, a, c, new_b = (genome(name, draw.choices(LETTERS, k=11)) for name in ("b", "a", "ç", "b"))
    with Project.open(tmp_path) as project:
        change(project, [b, a])
        change(project, [c])
        change(project, remove=["a"])
        change(project, [new_b], ["b"])
        change(project, [a])
    return {1: [a, b], 2: [a, b, c], 3: [b, c], 4: [new_b, c], 5: [a, new_b, c]}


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
        project.add_members(np.array(members, MEMBER))
        project.commit()
        rows = np.concatenate(list(all_cluster_rows(change(project, remove=["a"]), memory=1)))
    assert rows.tolist() == [(0, 1, True), (0, 2, False), (1, 1, True), (1, 2, False)]


def test_only_checkpointed_work_survives_and_readers_see_none_of_it(tmp_path):
    rows = np.zeros(40, PAIR)
    rows["score"] = np.arange(40)
    with Project.open(tmp_path) as project:
        change(project, [genome("a", LETTERS[:1])])
        project.begin([genome("b", LETTERS)])
        project.add_pairs(rows[:20])
        project.checkpoint({"mark": project.mark()})
        project.add_pairs(rows[30:])
        assert project.draft.pair_count == 21
        assert [g.name for g in Release.open(tmp_path).genomes] == ["a"]
    with Project.open(tmp_path) as project:
        mark = project.state["mark"]
        project.add_pairs(rows[20:])
        project.checkpoint({})
        scores = np.concatenate([chunk["score"] for chunk in project.scan_pairs(["score"])])
        assert sorted(scores[1:]) == list(range(40))
        assert sum(map(len, project.scan_pairs(["score"], mark))) == 21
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


def test_writer_on_a_host_with_its_own_locks_is_seen_until_it_dies(tmp_path, monkeypatch):
    def beat(*_):
        (tmp_path / "status.json").write_text(json.dumps(lock.heartbeat() | {"host": "far"}))

    with Project.open(tmp_path):
        beat()
    monkeypatch.setattr(time, "sleep", beat)
    with pytest.raises(AllkinError, match=r"in use by process \d+ on far"), Project.open(tmp_path):
        pass
    monkeypatch.setattr(time, "sleep", lambda _: None)
    with Project.open(tmp_path) as project:
        assert project.release.number == 0
