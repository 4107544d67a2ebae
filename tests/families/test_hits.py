"""Hit tables, and the weights that follow from them."""

import gzip
import math
import shutil
import subprocess
from collections import defaultdict
from statistics import mean

import numpy as np
import pytest
from family_samples import hit, partition, read_abc, read_table

import allkin
from allkin.cli.main import main
from allkin.families import hit_tables, hits
from allkin.families.settings import WEIGHTS


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(hit_tables, "_BLOCK_BYTES", 8000)
    monkeypatch.setattr(hits, "_ROWS", 101)


def random_hits(seed):
    """Rows of (query, subject, bits, E-value, ranges, columns, lengths), several for some pairs."""
    random = np.random.default_rng(seed)
    lengths = {f"g{k % 4}|p{k}": int(random.integers(200, 400)) for k in range(40)}
    names = list(lengths)
    rows = [(n, n, 2 * m, 0, (1, m, 1, m), m, (m, m)) for n, m in lengths.items()]
    for _ in range(400):
        query, subject = (names[k] for k in random.choice(40, 2, replace=False))
        bits = int(random.integers(4, 12)) * 30
        e_value = 0 if bits > 300 else float(f"{random.uniform(1, 9):.2f}e-{bits // 2}")
        ranges = random.integers([1, 150, 1, 150], [50, 200, 50, 200]).tolist()
        rows.append(
            (query, subject, bits, e_value, ranges, 210, (lengths[query], lengths[subject]))
        )
    return rows


def expected_weights(rows, weight, normalise):
    best = {}
    for row in rows:
        key = frozenset(row[:2])
        if key not in best or row[2] > best[key][2]:
            best[key] = row
    own = {row[0]: row[2] for key, row in best.items() if len(key) == 1}
    best = {key: row for key, row in best.items() if len(key) == 2}

    def best_in_genome(a, b):
        partners = {min(key - {a}): row[2] for key, row in best.items() if a in key}
        return max(bits for name, bits in partners.items() if b[:2] in (name[:2], a[:2]))

    def weigh(a, b, bits, e_value, ranges, columns, lengths):
        overhangs = min(ranges[::2]) - 1 + min(lengths[0] - ranges[1], lengths[1] - ranges[3])
        return {
            "bits": bits,
            "log-e": -math.log10(e_value) if e_value else 181,
            "bit-ratio": bits / min(own[a], own[b]),
            "anchored": bits / (columns + overhangs),
            "relative": bits**2 / best_in_genome(a, b) / best_in_genome(b, a),
        }[weight]

    weights = {key: weigh(*row) for key, row in best.items()}
    if not normalise:
        return weights
    classes = defaultdict(list)
    for key, value in weights.items():
        classes[frozenset(name[:2] for name in key)].append(value)
    overall = mean(weights.values())
    return {k: v * overall / mean(classes[frozenset(n[:2] for n in k)]) for k, v in weights.items()}


def graph_of(folder, text, **options):
    table = folder / "hits.tsv"
    table.write_bytes(text if isinstance(text, bytes) else text.encode())
    allkin.find_families(hits=table, output=folder / "out", abc=folder / "graph.abc", **options)
    return read_abc(folder / "graph.abc")


@pytest.mark.parametrize("normalise", [False, True])
@pytest.mark.parametrize("weight", WEIGHTS)
def test_weights_follow_their_definitions(tmp_path, weight, normalise):
    rows = random_hits(1)
    found = graph_of(tmp_path, "".join(hit(*r) for r in rows), weight=weight, normalise=normalise)
    assert found == pytest.approx(expected_weights(rows, weight, normalise), rel=1e-4)


PLAIN = hit("a|1", "b|#2", 100) + hit("b|#2", 'c|"3', 50.5)
FIELDS = (
    "# Fields: query acc.ver, subject acc.ver, % identity, alignment length, mismatches, "
    "gap opens, q. start, q. end, s. start, s. end, evalue, bit score\n"
)


@pytest.mark.parametrize(
    "text",
    [
        PLAIN,
        PLAIN.rstrip(),
        "\ufeff" + PLAIN.replace("\n", "\r\n\r\n"),
        PLAIN.replace("\n", "\tanything else\n"),
        gzip.compress(PLAIN.encode(), mtime=0),
        "".join(f"# BLASTP\n{FIELDS}# 1 hits found\n{line}" for line in PLAIN.splitlines(True)),
        "# Fields: Bit score, Title, Subject ID, Query ID, Expected value\n100\tx y\ta|1\tb|#2\t0\n"
        '50.5\t\tb|#2\tc|"3\t1e-9\n',
        'query\ttarget\tbits\tevalue\na|1\tb|#2\t100\t1.0E-30\nb|#2\tc|"3\t50.5\t1.0E-09\n',
        PLAIN + hit("a|1", 'c|"3', 20, e_value=0.5),
    ],
    ids=range(9),
)
def test_forms_of_a_table_give_the_same_graph(tmp_path, text):
    expected = {frozenset(("a|1", "b|#2")): 100, frozenset(("b|#2", 'c|"3')): 50.5}
    assert graph_of(tmp_path, text, weight="bits") == expected


GOOD = hit("a|1", "b|1", 100, extra=(100, 100))


@pytest.mark.parametrize(
    ("line", "problem"),
    [
        (GOOD[:20] + "\n", "expected 14 tab-separated columns, found 6"),
        (GOOD.replace("\t", " "), "expected 14 tab-separated columns, found 1"),
        (GOOD.replace("50.0", "x"), "the identity is 'x', which is not a number"),
        (GOOD.replace("1e-30", ""), "the E-value is '', which is not a number"),
        (GOOD.replace("1e-30", "-1"), "the E-value is -1, which is out of range"),
        (hit("a|1", "b|1", "nan", extra=(100, 100)), "the bit score is nan, which is out of range"),
        (GOOD.replace("b|1", ""), "the subject has no id"),
        (GOOD.replace("b|1", "{b}"), "the id '{b}' does not name its genome"),
        (hit("a|1", "b|1", 90, extra=(100, 101)), "b|1 has another length elsewhere"),
        (hit("a|1", "c|1", 90, extra=(100, 99)), "the range 1 to 100 does not lie within c|1"),
        ("# Fields: query id, subject id, evalue\n", "no column for the bit score"),
    ],
)
def test_a_malformed_table_is_refused_with_file_and_line(tmp_path, capsys, line, problem):
    table = tmp_path / "hits.tsv"
    table.write_text("# comment\n\n" + 300 * GOOD + line + GOOD)
    options = ["--hits", table, "-o", tmp_path / "out", "--weight", "anchored", "--normalise"]
    assert main(["families", *map(str, options)]) == 1
    assert f"{table}, line 303: {problem}" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == [table]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (">a\nMKV\n", "line 1: expected at least 12 tab-separated columns, found 1"),
        ("# nothing\n", "There are no hits in"),
        (gzip.compress(GOOD.encode(), mtime=0)[:-9], "truncated or damaged"),
        (PLAIN, "line 1: no column for the query length, which the anchored weight needs"),
    ],
    ids=range(4),
)
def test_other_files_are_refused(tmp_path, text, message):
    with pytest.raises(allkin.AllkinError, match=message):
        graph_of(tmp_path, text, weight="anchored")


@pytest.fixture
def proteomes(tmp_path):
    folder = tmp_path / "proteomes"
    folder.mkdir()
    (folder / "a.faa").write_text(">same\nMKVLE\n>x\nMKVLW\n>clash\nMEEF\n>empty\n")
    (folder / "b.faa").write_text(">same\nMKVLE\n>y\nMKVLF\n>clash\nMEEW\n")
    return folder


def test_proteomes_supply_genomes_copies_and_proteins_without_hits(tmp_path, proteomes):
    graph_of(tmp_path, hit("same", "y", 90) + hit("a|clash", "x", 80), proteomes=proteomes)
    rows = read_table(tmp_path / "out" / "families.tsv")
    found = partition([r["genome"] + r["protein"] for r in rows], [r["family"] for r in rows])
    assert sorted(map(sorted, found)) == [["aclash", "ax"], ["asame", "bsame", "by"], ["bclash"]]
    assert [row["protein"] for row in read_table(tmp_path / "out" / "excluded.tsv")] == ["empty"]


@pytest.mark.parametrize(
    ("name", "message"),
    [("z", "no proteome has a protein 'z'"), ("clash", "different proteins named 'clash'")],
)
def test_ids_must_name_one_sequence_of_the_proteomes(tmp_path, proteomes, name, message):
    with pytest.raises(allkin.AllkinError, match=f"hits.tsv, line 2: .*{message}"):
        graph_of(tmp_path, hit("x", "y", 90) + hit("x", name, 80), proteomes=proteomes)


@pytest.mark.parametrize(
    ("header", "short"),
    [("sp|P{}|X_ECOLI", "P{}"), ("gi|7|ref|NP_{}.1|", "NP_{}.1"), ("NP_{}.1", "ref|NP_{}.1|")],
)
def test_ids_that_the_search_tool_shortened_are_found(tmp_path, header, short):
    proteome = tmp_path / "g.faa"
    proteome.write_text("".join(f">{header.format(k)}\nMK{'W' * k}\n" for k in range(3)))
    graph_of(tmp_path, hit(short.format(0), short.format(2), 90), proteomes=proteome)
    rows = read_table(tmp_path / "out" / "families.tsv")
    found = partition([row["protein"] for row in rows], [row["family"] for row in rows])
    assert found == {frozenset(map(header.format, each)) for each in ((0, 2), (1,))}


@pytest.mark.parametrize(
    ("cells", "column"),
    [
        ("0.8 120 20 0 1 120 1 120 130 140 1E-50 180", "11 should be the E-value, but has 130"),
        ("80.5 120 20 0 1 120 1 120 180.5 1e-50", "11 should be the E-value"),
        ("1e-50 180.5 80 120 20 0 1 120 1 120", "4 should be the alignment length"),
        ("130 140 80 120 1 120 1 120 1e-50 180", "3 should be the identity"),
    ],
)
def test_other_columns_without_a_header_are_refused(tmp_path, cells, column):
    with pytest.raises(allkin.AllkinError, match=f"not the standard twelve: column {column}"):
        graph_of(tmp_path, f"a|1 b|1 {cells}\n".replace(" ", "\t"))


def test_the_marks_of_databases_are_not_genomes(tmp_path):
    text = hit("sp|P1|A", "tr|Q1|B", 90) + hit("gi|1|ref|NP_1|", "ENSG00000000001|ENSP1", 90)
    graph_of(tmp_path, text + hit("ref|p1", "coli|sp|P1|A", 90), weight="bits", normalise=False)
    rows = read_table(tmp_path / "out" / "families.tsv")
    assert sorted(row["genome"] for row in rows) == ["coli", "ref", *["unknown"] * 4]


def test_the_graph_cannot_overwrite_its_input(tmp_path):
    table = tmp_path / "hits.tsv"
    table.write_text(PLAIN)
    with pytest.raises(allkin.AllkinError, match="would overwrite the hit table"):
        allkin.find_families(hits=table, output=tmp_path, abc=table)


@pytest.mark.skipif(not shutil.which("mcl"), reason="needs the program mcl")
def test_mcl_finds_the_same_families_in_the_exported_graph(tmp_path):
    random = np.random.default_rng(2)
    letters = {f"p{k}": "ML" + "E" * k + "F" for k in range(40)}
    (tmp_path / "in").mkdir()
    for genome in range(4):
        names = [name for k, name in enumerate(letters) if k % 4 == genome or random.random() < 0.2]
        text = "".join(f">{name}\n{letters[name]}\n" for name in names)
        (tmp_path / "in" / f"g{genome}.faa").write_text(text)
    text = "".join(hit(a[3:], b[3:], bits) for a, b, bits, *_ in random_hits(2)[:140])
    graph_of(tmp_path, text, proteomes=tmp_path / "in", inflation=2, normalise=True)
    command = ["mcl", tmp_path / "graph.abc", "--abc", "-I", "2", "-o", "-"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stdout.splitlines()
    rows = read_table(tmp_path / "out" / "families.tsv")
    found = partition([f"{r['genome']}|{r['protein']}" for r in rows], [r["family"] for r in rows])
    assert len(lines) > 5
    assert found == {frozenset(line.split("\t")) for line in lines}
