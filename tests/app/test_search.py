import gzip
import json
import shutil

import pytest
from Bio import SeqIO
from Bio.Seq import Seq
from Bio.SeqFeature import SeqFeature, SimpleLocation
from Bio.SeqRecord import SeqRecord
from genome_samples import fasta, proteins, write_genomes

import allkin
from allkin.align.pairs import PAIR
from allkin.core.arrays import take
from allkin.query import search
from allkin.store.columns import records

NEW = proteins(9)
ACIDIC = "".join("ED"[k * k % 7 < 2] for k in range(200))


@pytest.fixture(scope="module")
def out(tmp_path_factory):
    folder = tmp_path_factory.mktemp("search")
    genomes = {name: proteins(seed) for seed, name in enumerate(["a", "b", "c", "gone"])}
    genomes["a"]["acidic"] = ACIDIC
    allkin.run(write_genomes(folder / "in", **genomes), folder / "out", threads=1)
    allkin.remove(folder / "out", "gone")
    return folder / "out"


def test_a_search_foretells_what_adding_the_genome_gives(out, tmp_path, monkeypatch):
    monkeypatch.setattr(search, "QUERY_RESIDUES", 500)
    monkeypatch.setattr(search, "TARGET_RESIDUES", (2000, 2000))
    before = {path: path.read_bytes() for path in out.rglob("*") if path.is_file()}
    found = allkin.search(out, NEW, threads=2)
    assert {path: path.read_bytes() for path in out.rglob("*") if path.is_file()} == before

    added = allkin.run(write_genomes(tmp_path, new=NEW), shutil.copytree(out, tmp_path / "copy"))
    values = ["genome2", "protein2", "score", "distance", "start1", "end1", "start2", "end2"]
    assert [[row[key] for key in ("query", *values)] for row in records(found.homologs())] == [
        [row[key] for key in ("protein1", *values)]
        for name in NEW
        for row in records(added.homologs("new", name))
    ]
    groups = {row["protein"]: row for row in records(added.proteins("new"))}
    for row in records(found.placements()):
        assert [row[key] for key in ("family", "orthogroup", "length")] == [
            groups[row["query"]][key] for key in ("family", "orthogroup", "length")
        ]
        assert (row["homologs"], row["orthogroup_homologs"], row["orthogroup_proteins"]) == (
            3,
            3,
            3,
        )
        assert (row["best_protein"], row["note"]) == (row["query"], "")


def test_homologs_that_the_seeds_miss_come_through_other_homologs(out, monkeypatch):
    seeded = search.Searcher._seeded

    def only_one(self, aligner, queries):
        pairs = seeded(self, aligner, queries)
        assert pairs.dtype == PAIR
        return take(pairs, pairs["second"] == pairs["second"].min())

    monkeypatch.setattr(search.Searcher, "_seeded", only_one)
    assert sorted(allkin.search(out, {"q": NEW["p1"]}).homologs()["genome2"]) == ["a", "b", "c"]


def test_the_evidence_shows_a_rival_orthogroup(out):
    (row,) = records(allkin.search(out, {"fused": NEW["p3"] + NEW["p6"][:50]}).placements())
    groups = {name: allkin.Results(out).find(f"a|{name}")["orthogroup"][0] for name in ("p3", "p6")}
    assert (row["orthogroup"], row["next_orthogroup"]) == (groups["p3"], groups["p6"])
    assert row["score"] > row["next_score"] > 181
    assert row["coverage"] == pytest.approx(len(NEW["p3"]) / row["length"], abs=0.05)


@pytest.mark.parametrize(
    ("letters", "note"),
    [
        (NEW["p3"][:29], "It has 29 residues, and a homolog must align over 30 or more."),
        ("X" * 80 + "W", "Most of its letters are X"),
        (NEW["p3"][::-1], "No protein reaches the least score, 181."),
        (NEW["p3"][:27] + "P" * 100, "which is too few for the pair rule"),
        ("E" * 90 + "ED" * 40, "It matches only in composition"),
        ("", "It was not searched: no residues."),
    ],
    ids=lambda value: value[:10],
)
def test_why_there_is_no_homolog(out, letters, note):
    _, row = records(allkin.search(out, {"good": NEW["p1"], "q": letters}).placements())
    assert (row["query"], row["homologs"]) == ("q", 0)
    is_piece = letters.startswith(NEW["p3"][:20])
    assert bool(row["orthogroup"]) == ("only the first pass" in row["note"]) == is_piece
    assert note in row["note"]


def test_the_command_prints_and_writes(out, tmp_path, command):
    queries = tmp_path / "q.faa.gz"
    text = fasta({"q1 a note": NEW["p1"].lower(), "tiny": "MK"}).replace("\n", "\r\n")
    queries.write_bytes(gzip.compress(text.encode("utf-8-sig")))
    status, shown, _ = command("search", out, queries)
    assert status == 0
    assert "homologous to 3 of its 3 proteins" in shown
    assert "tiny (2 residues)\nIt has 2 residues" in shown

    _, shown, err = command("search", out, queries, "--json", "-o", tmp_path / "found")
    assert "2 queries: 1 with homologs, 1 in an orthogroup." in err
    first, _ = json.loads(shown)["queries"]
    header, *rows = gzip.decompress((tmp_path / "found/homologs.tsv.gz").read_bytes()).splitlines()
    assert header.decode().split("\t") == ["query", *first["hits"][0]]
    assert len(rows) == len(first.pop("hits")) == 3
    header, *rows = (tmp_path / "found/placements.tsv").read_text().splitlines()
    assert (header.split("\t"), len(rows)) == (list(first), 2)


def test_a_pasted_sequence_and_a_flat_file_are_queries_too(out, tmp_path):
    letters = NEW["p1"]
    record = SeqRecord(
        Seq("ACG" * (len(letters) + 1)), "contig", annotations={"molecule_type": "DNA"}
    )
    qualifiers = {"locus_tag": ["query"], "translation": [letters]}
    record.features = [SeqFeature(SimpleLocation(0, len(record), 1), "CDS", qualifiers=qualifiers)]
    SeqIO.write(record, tmp_path / "new.gbk", "genbank")
    (tmp_path / "pasted").write_text(f"\n   1 {letters[:60].lower()}\n  61 {letters[60:]}\n")
    expected = records(allkin.search(out, {"query": letters}).placements())
    for name in "new.gbk", "pasted":
        assert records(allkin.search(out, tmp_path / name).placements()) == expected


@pytest.mark.parametrize(
    ("queries", "message"),
    [
        ({}, "no sequence to search for"),
        ({"two words": "MK"}, "needs a name of one word"),
        ({"q": "ACGT" * 30}, "these are nucleotides"),
        ("absent.faa", "cannot be opened"),
    ],
)
def test_queries_that_will_not_do(out, queries, message):
    with pytest.raises(allkin.AllkinError, match=message):
        allkin.search(out, queries)
