import csv
import gzip
import re
import shutil
import subprocess
import sys
from itertools import combinations_with_replacement, groupby, product

import numpy as np
import polars
import pytest
from Bio import SearchIO, SeqIO

import allkin
from allkin.align.statistics import bit_scores
from allkin.formats.exports.blast import e_value_labels, e_value_texts
from allkin.formats.names import restricted_names

BLAST_NAMES = {"E. coli K-12": "E._coli_K-12", "<i>&é": "<i>&é", "small": "small", "lone": "lone"}


def read_table(path):
    with (gzip.open if path.suffix == ".gz" else open)(path, "rt", encoding="utf-8") as file:
        header, *rows = (line.rstrip("\n").split("\t") for line in file)
    return [dict(zip(header, row, strict=True)) for row in rows]


def ends(row):
    return (row["genome1"], row["protein1"]), (row["genome2"], row["protein2"])


def directed(rows):
    """Each pair both ways: (protein, protein) -> (score, start, end, start, end)."""
    hits = {}
    for row in rows:
        a, b = ends(row)
        ranges = [int(row[name]) for name in ("start1", "end1", "start2", "end2")]
        hits[a, b] = (float(row["score"]), *ranges)
        hits[b, a] = (float(row["score"]), *ranges[2:], *ranges[:2])
    return hits


@pytest.fixture(scope="module")
def pairs(project):
    return read_table(project / "results" / "pairs.tsv.gz")


def test_pairs_are_those_of_the_results(project, command):
    status, out, _ = command("export", project, "--format", "pairs", "-o", "-")
    assert status == 0
    assert out.encode() == gzip.decompress((project / "results" / "pairs.tsv.gz").read_bytes())


def test_standard_output_can_be_a_pipe_or_be_appended_to_a_file(project, tmp_path):
    export = [sys.executable, "-m", "allkin", "export", project, "--format=orthogroups", "-o", "-"]
    piped = subprocess.run(export, stdout=subprocess.PIPE, check=True).stdout
    assert piped.startswith(b"Orthogroup\t")
    (tmp_path / "all").write_bytes(b"earlier\n")
    with (tmp_path / "all").open("ab") as file:
        subprocess.run(export, stdout=file, check=True)
    assert (tmp_path / "all").read_bytes() == b"earlier\n" + piped


def test_filters(project, genomes, pairs, tmp_path):
    def lengths(row):
        return [len(genomes[genome][protein]) for genome, protein in ends(row)]

    def coverage(row):
        spans = [int(row[f"end{k}"]) - int(row[f"start{k}"]) + 1 for k in (1, 2)]
        return min(spans) / max(lengths(row))

    two = ["small", "<i>&é"]
    for options, keeps in [
        ({"min_score": 900}, lambda row: float(row["score"]) >= 900),
        ({"max_distance": 40}, lambda row: float(row["distance"]) <= 40),
        ({"min_coverage": 0.8}, lambda row: coverage(row) >= 0.8),
        ({"oma_filter": True}, lambda row: coverage(row) >= 0.61 and min(lengths(row)) >= 50),
        ({"unbiased": True}, lambda row: row["biased"] == "0"),
        ({"genomes": two}, lambda row: row["genome1"] in two and row["genome2"] in two),
    ]:
        expected = list(filter(keeps, pairs))
        assert 0 < len(expected) < len(pairs), options
        path = allkin.export(project, "pairs", tmp_path / "some.tsv", **options)
        assert read_table(path) == expected, options


def test_parquet_is_the_table_of_the_api(project, tmp_path):
    table = polars.read_parquet(allkin.export(project, "parquet", tmp_path / "it's.parquet"))
    expected = allkin.Results(project).pairs()
    assert table.to_dict(as_series=False) == {k: v.tolist() for k, v in expected.items()}
    empty = polars.read_parquet(allkin.export(project, "parquet", tmp_path / "0", min_score=1e9))
    assert (empty.height, empty.schema) == (0, table.schema)


def test_biopython_reads_blast_hits_both_ways_and_to_self(project, genomes, pairs, tmp_path):
    named = {f"{BLAST_NAMES[g]}|{p}": (g, p) for g in genomes for p in genomes[g] if genomes[g][p]}
    with allkin.export(project, "blast", tmp_path / "hits", unbiased=False).open(
        encoding="utf-8"
    ) as file:
        hsps = [hsp for query in SearchIO.parse(file, "blast-tab") for hsp in query.hsps]
    hits = {(named[hsp.query_id], named[hsp.hit_id]): hsp for hsp in hsps}
    expected = directed(pairs)
    assert len(hits) == len(hsps)
    assert hits.keys() == expected.keys() | {(protein, protein) for protein in named.values()}
    residues = sum(len(letters) for proteins in genomes.values() for letters in proteins.values())
    for (a, b), (score, *ranges) in expected.items():
        hsp = hits[a, b]
        assert [hsp.query_start + 1, hsp.query_end, hsp.hit_start + 1, hsp.hit_end] == ranges
        assert hsp.bitscore == pytest.approx(bit_scores(score), abs=0.06)
        e_value = len(genomes[a[0]][a[1]]) * residues * 2 ** -bit_scores(score)
        assert hsp.evalue == pytest.approx(e_value, rel=0.06, abs=1e-180)

    for k in range(12):
        a, b = ("E. coli K-12", f"p{k}"), ("<i>&é", f"p{k}")
        top, _, bottom = allkin.explain(project, a, b).alignment["rows"]
        columns = [column for column in zip(top, bottom, strict=True) if "-" not in column]
        same = sum(x == y for x, y in columns)
        hsp = hits[a, b]
        assert (hsp.aln_span, hsp.mismatch_num) == (len(top), len(columns) - same)
        assert hsp.gapopen_num == len(re.findall("-+", f"{top} {bottom}"))
        assert hsp.ident_pct == pytest.approx(100 * same / len(top), abs=0.001)


def test_each_querys_hits_come_best_first(project, command):
    rows = [
        row.split("\t")
        for row in command("export", project, "--format=blast", "-o-")[1].splitlines()
    ]
    hits = [(query, list(its)) for query, its in groupby(rows, lambda row: row[0])]
    assert len(hits) == len(dict(hits))
    for query, its in hits:
        bits = [float(row[11]) for row in its]
        assert bits == sorted(bits, reverse=True)
        assert its[0][1] == query


@pytest.mark.parametrize("format", ["blast", "orthofinder"])
def test_formats_without_the_flag_leave_biased_pairs_out(project, pairs, command, tmp_path, format):
    def hits(name, *options):
        assert (
            command("export", project, "--format", format, "-o", tmp_path / name, *options)[0] == 0
        )
        texts = [gzip.decompress(path.read_bytes()) for path in (tmp_path / name).glob("*.gz")]
        return set(b"".join(texts or [(tmp_path / name).read_bytes()]).splitlines())

    default, every = hits("default"), hits("every", "--biased")
    biased = [row for row in pairs if row["biased"] == "1"]
    assert default < every
    assert len(every - default) == 2 * len(biased)


def test_e_values_are_rounded_to_two_digits():
    logs = np.append(np.random.default_rng(1).uniform(-179, 15, 2000), np.log10([9.96e-7, 1]))
    texts = np.array(e_value_texts())
    assert texts[e_value_labels(logs).astype(int)].tolist() == [f"{10**x:.1e}" for x in logs]
    assert texts[e_value_labels(np.array([-181.0, -9000])).astype(int)].tolist() == ["0.0"] * 2


def test_the_orthofinder_folder(project, genomes, pairs, tmp_path):
    folder = allkin.export(project, "orthofinder", tmp_path / "hits", unbiased=False)
    species = "0: _i__é.fa\n1: E._coli_K-12.fa\n2: lone.fa\n3: small.fa\n"
    assert (folder / "SpeciesIDs.txt").read_text("utf-8") == species
    named = {}
    for line in (folder / "SequenceIDs.txt").read_text("utf-8").splitlines():
        label, header = line.split(": ", 1)
        named[label] = sorted(genomes)[int(label[0])], header.split()[0]
    for number, genome in enumerate(sorted(genomes)):
        records = list(SeqIO.parse(folder / f"Species{number}.fa", "fasta"))
        assert [record.id for record in records] == [f"{number}_{k}" for k in range(len(records))]
        assert [(named[record.id][1], str(record.seq)) for record in records] == [
            (protein, letters) for protein, letters in genomes[genome].items() if letters
        ]
    hits = []
    for i, j in product(range(4), repeat=2):
        with gzip.open(folder / f"Blast{i}_{j}.txt.gz", "rt") as file:
            for row in csv.reader(file, delimiter="\t"):
                assert (row[0][0], row[1][0], len(row)) == (str(i), str(j), 12)
                hits.append((named[row[0]], named[row[1]]))
    assert sorted(hit for hit in hits if hit[0] != hit[1]) == sorted(directed(pairs))


def oma_records(path):
    block = r"AssertMinScoreParam\(181\):\nRefinedMatches\(\n\[(.*?)\]\):\n"
    text = gzip.decompress(path.read_bytes()).decode()
    assert text
    assert not re.sub(block, "", text, flags=re.S)
    for records in filter(None, re.findall(block, text, re.S)):
        for record in records.split(",\n"):
            fields = r"\[(\d+), (\d+), (\S+), (\S+), (\d+)\.\.(\d+), (\d+)\.\.(\d+), (\S+)\]"
            texts = re.fullmatch(fields, record).groups()
            assert all(f"{float(text):.10g}" == text and float(text) > 0 for text in texts)
            yield int(texts[0]), int(texts[1]), float(texts[2]), *map(int, texts[4:8])


def test_the_oma_folder_follows_omas_names_numbers_and_order(project, pairs, tmp_path):
    folder = allkin.export(project, "oma", tmp_path / "oma")
    genome_of = {row["oma_name"]: row["genome"] for row in read_table(folder / "genomes.tsv")}
    entries = {
        path.name.split(".")[0]: [record.id for record in SeqIO.parse(path, "fasta")]
        for path in (folder / "DB").glob("*.fa")
    }
    assert entries.keys() == genome_of.keys() == {"E__coli_K-12", "_i___", "small", "lone"}
    assert "odd" not in entries["_i___"]

    order = sorted(entries, key=lambda name: (len(entries[name]), name))
    cache = folder / "Cache" / "AllAll"
    files = {cache / a / f"{b}.gz": (a, b) for a, b in combinations_with_replacement(order, 2)}
    assert {path for path in cache.rglob("*") if path.is_file()} == files.keys()
    expected, seen = directed(pairs), []
    for path, (a, b) in files.items():
        for one, other, *values in oma_records(path):
            assert a != b or one < other
            key = (genome_of[a], entries[a][one - 1]), (genome_of[b], entries[b][other - 1])
            assert values == pytest.approx(expected[key], abs=0.006)
            seen.append(tuple(sorted(key)))
    numbered = [ends(row) for row in pairs if "odd" not in (row["protein1"], row["protein2"])]
    assert sorted(seen) == sorted(numbered)
    assert len(numbered) < len(pairs)


def test_restricted_names_stay_distinct():
    assert restricted_names(["a.1", "a_1", "A 1", "b"], r"[. ]") == ["a_1_2", "a_1", "A_1_3", "b"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["pairs", "--genome", "nobody"], "no genome named 'nobody'"),
        (["orthoxml", "--min-score", "200"], "can be filtered only by genome"),
        (["tables", "--genome", "lone"], "cannot be filtered"),
        (["roary", "--missing", "1"], "only in single-copy and supermatrix"),
        (["pairs", "--min-score", "nan"], "min_score is nan"),
        (["pairs", "--release", "2"], "has releases 1 to 1, not 2"),
        (["pairs", "-o", "{}/results/pairs.tsv.gz"], "in the way of the project's own files"),
        (["blast", "-o", "{}/store/pairs.bin"], "in the way of the project's own files"),
        (["oma", "-o", "{}/results"], "exists and is not an empty folder"),
        (["blast", "-o", "{}/results"], "is a folder"),
    ],
)
def test_refusals_write_nothing(project, command, arguments, message):
    def files():
        return {path: path.stat().st_mtime_ns for path in project.rglob("*") if path.is_file()}

    before = files()
    status, _, err = command("export", project, "--format", *(a.format(project) for a in arguments))
    assert status == 1
    assert message in err
    assert files() == before


def test_removed_genomes_appear_only_in_earlier_releases(project, tmp_path):
    copy = shutil.copytree(project, tmp_path / "copy")
    allkin.remove(copy, "small")
    for format in "pairs", "blast", "orthogroups", "orthoxml":
        assert b"small" not in allkin.export(copy, format, tmp_path / "x").read_bytes()
        assert b"small" in allkin.export(copy, format, tmp_path / "x", release=1).read_bytes()


def test_many_genomes_need_few_open_files(genomes, tmp_path):
    for k in range(40):
        (tmp_path / f"g{k}.faa").write_text(f">p\n{genomes['lone']['sp|Q1|ONE']}\n")
    allkin.run(tmp_path, tmp_path / "out", method="exhaustive", threads=1)
    script = "import allkin; [allkin.export('out', format) for format in ('oma', 'orthofinder')]"
    limited = ["sh", "-c", 'ulimit -n 32 && exec "$@"', "sh", sys.executable, "-c", script]
    subprocess.run(limited, cwd=tmp_path, check=True)
    assert len(list((tmp_path / "out" / "exports").rglob("*.gz"))) == 40 * 40 + 40 * 41 // 2
