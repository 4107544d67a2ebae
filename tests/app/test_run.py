"""`allkin run` and `allkin remove`, from FASTA files to the results folder."""

import itertools
import json
import os
import pty
import shutil
import subprocess
import sys
from contextlib import suppress

import polars
import pytest
from genome_samples import ALLKIN, command, proteins, result_bytes, table, write_genomes

import allkin
from allkin.cli.main import main
from allkin.pipeline import results_folder

HIDE_CURSOR, SHOW_CURSOR = b"\x1b[?25l", b"\x1b[?25h"
METHODS = ("fast", "paper", "exhaustive")
GENOMES = {"a": proteins(1, range(14)), "b": proteins(2), "c": proteins(3, range(4, 15))}


@pytest.fixture
def files(tmp_path):
    return write_genomes(tmp_path / "in", **GENOMES)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def true_pairs(genomes):
    return sorted(
        (one, name, other, name)
        for one, other in itertools.combinations(sorted(genomes), 2)
        for name in genomes[one].keys() & genomes[other].keys()
    )


def found_pairs(out):
    return [row[:4] for row in table(out)]


def snapshot(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {p: p.read_bytes() for p in files if p.name not in ("status.json", "project.lock")}


@pytest.mark.parametrize("method", METHODS)
def test_same_bytes_for_any_workers_and_order(tmp_path, files, method):
    outcomes = []
    for workers, threads, order in ((1, 1, files), (2, 2, files[::-1]), (3, 5, [files[0].parent])):
        out = tmp_path / f"out{workers}"
        options = f"--workers {workers} --threads {threads} --method {method} --batch-residues 900"
        assert main(["run", *map(str, order), "-o", str(out), *options.split()]) == 0
        outcomes.append(result_bytes(out))
    assert outcomes[0] == outcomes[1] == outcomes[2]
    assert found_pairs(out) == true_pairs(GENOMES)


def test_tables_in_python_are_those_on_disk(files, out):
    results = allkin.run(files, out)
    for name, columns in (
        ("pairs.tsv.gz", results.pairs()),
        ("clusters.tsv.gz", results.clusters()),
        ("families.tsv", results.families()),
    ):
        rows = polars.DataFrame(columns).rows()
        assert len(rows) == len(table(out, name)) > 0
        for row, texts in zip(rows, table(out, name), strict=True):
            for value, text in zip(row, texts, strict=True):
                assert value == (
                    text if isinstance(value, str) else pytest.approx(float(text), 1e-3)
                )
    assert set(results.pairs(["a", "c"])["genome2"]) == {"c"}
    assert sorted(results.homologs("b", "p5")["genome2"]) == ["a", "c"]

    summary = json.loads((out / "results" / "summary.json").read_text())
    assert summary["counts"] == results.summary["counts"]
    assert summary["counts"]["pairs"] == len(true_pairs(GENOMES))
    assert summary["counts"]["sequences"] == len({s for g in GENOMES.values() for s in g.values()})
    assert [len(genome["checksum"]) for genome in summary["genomes"]] == [64] * 3


@pytest.mark.parametrize("method", METHODS)
def test_adding_and_removing_touch_only_that_genomes_pairs(tmp_path, files, out, method):
    allkin.run(files[:2], out, method=method)
    two = table(out)
    allkin.run(files[2], out)
    three, families = table(out), table(out, "families.tsv")
    assert set(two) < set(three)
    assert found_pairs(out) == true_pairs(GENOMES)

    # `a` came first, so it holds the representatives.
    allkin.remove(out, "a")
    assert table(out) == [row for row in three if row[0] != "a"]
    assert table(out, "families.tsv") == [row for row in families if row[1] != "a"]
    assert "a" not in {row[1] for row in table(out, "clusters.tsv.gz")}

    later = {"d": proteins(4, range(15))}
    allkin.run([files[0], *write_genomes(tmp_path / "in", **later)], out)
    assert found_pairs(out) == true_pairs(GENOMES | later)
    assert set(three) < set(table(out))
    assert len(allkin.Results(out, release=1).pairs()["score"]) == len(two)


def test_known_genome_is_a_no_op_and_new_content_needs_replace(tmp_path, files, out, capsys):
    allkin.run(files, out)
    before = snapshot(out)
    allkin.run(files, out)
    new = {"b": proteins(9, range(6))}
    write_genomes(tmp_path / "in", **new)
    assert main(["run", str(tmp_path / "in"), "-o", str(out)]) == 1
    assert "b.faa: the project has a genome b with other content" in capsys.readouterr().err
    assert snapshot(out) == before
    assert main(["run", str(tmp_path / "in"), "-o", str(out), "--replace"]) == 0
    assert "Release 2: 3 genomes, 31 proteins" in capsys.readouterr().out
    assert found_pairs(out) == true_pairs(GENOMES | new)


def test_a_copy_of_the_releases_alone_can_be_extended(tmp_path, files, out):
    allkin.run(files[:2], out)
    others = shutil.ignore_patterns("results", "status.json", "*.lock", "spare.json")
    shutil.copytree(out, tmp_path / "copy", ignore=others)
    for project in (out, tmp_path / "copy"):
        allkin.run(files[2], project)
    assert result_bytes(tmp_path / "copy") == result_bytes(out)


def test_a_project_can_be_emptied_and_filled_again(files, out):
    allkin.run(files, out)
    assert allkin.remove(out, GENOMES).summary["counts"]["proteins"] == 0
    assert table(out) == table(out, "families.tsv") == []
    allkin.run(files, out)
    assert found_pairs(out) == true_pairs(GENOMES)


def test_thresholds_decide_the_pairs(tmp_path, files, out):
    allkin.run(files, tmp_path / "usual")
    assert main(["run", *map(str, files), "-o", str(out), "--min-score", "1200"]) == 0
    strong = [row for row in table(tmp_path / "usual") if float(row[4]) >= 1200]
    assert table(out) == strong
    assert 0 < len(strong) < len(true_pairs(GENOMES))


def test_deleted_results_come_back_and_a_huge_table_is_left_out(files, out, monkeypatch, capsys):
    allkin.run(files[:2], out)
    before = result_bytes(out)
    (out / "results" / "pairs.tsv.gz").unlink()
    allkin.run([], out)
    assert result_bytes(out) == before
    monkeypatch.setattr(results_folder, "MOST_PAIR_ROWS", 20)
    assert main(["run", str(files[2]), "-o", str(out)]) == 0
    assert "pairs.tsv.gz is left out, as it would have 30 rows" in capsys.readouterr().err
    assert not (out / "results" / "pairs.tsv.gz").exists()


@pytest.mark.parametrize(
    ("arguments", "status", "message"),
    [
        ("run -o out", 1, "Name at least one proteome"),
        ("run in bad.faa -o out", 1, "bad.faa, line 2, protein x: '1' in the sequence"),
        ("run in -o out --memory 8", 2, "'8' is not a size such as 500M or 8G"),
        ("run in -o out --min-score nan", 1, "min_score is nan"),
        ("run in -o bad.faa/out", 1, "Not a directory"),
        ("remove out a", 1, "out is not an allkin project"),
        ("status out", 1, "out is not an allkin project"),
    ],
)
def test_refusals_leave_nothing_behind(
    tmp_path, files, monkeypatch, capsys, arguments, status, message
):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "bad.faa").write_text(">x\nMK1\n")
    assert main(arguments.split()) == status
    assert message in capsys.readouterr().err
    assert not (tmp_path / "out").exists()


def test_unknown_genome_is_not_removed(files, out):
    allkin.run(files, out)
    before = snapshot(out)
    with pytest.raises(allkin.AllkinError, match="no genome named 'z'"):
        allkin.remove(out, ["a", "z"])
    assert snapshot(out) == before


def test_json_log_has_nothing_but_json(files, out):
    done = command("run", *files, "-o", out, "--log-json")
    refused = command("remove", out, "z", "--log-json")
    events = [json.loads(line) for line in (done.stderr + refused.stderr).splitlines()]
    assert {"assign", "families", "results"} <= {event.get("stage") for event in events}
    assert events[-1] == {"event": "Error: The project has no genome named 'z'.", "level": "error"}


def test_a_terminal_gets_a_bar_and_its_cursor_back(files, out):
    # With no worker, the run stays in its first stage.
    waiting = [*ALLKIN, "run", *files, "-o", out, "--listen", "127.0.0.1", "--workers", "0"]
    ours, theirs = pty.openpty()
    with subprocess.Popen(waiting, stderr=theirs, env=os.environ | {"TERM": "xterm"}) as run:
        os.close(theirs)
        shown = b""
        try:
            while HIDE_CURSOR not in shown or b"assign" not in shown:
                shown += os.read(ours, 1 << 16)
        finally:
            run.terminate()
        with suppress(OSError):  # a closed terminal gives EIO
            while data := os.read(ours, 1 << 16):
                shown += data
    os.close(ours)
    assert run.returncode == 130
    assert SHOW_CURSOR in shown.rpartition(HIDE_CURSOR)[2]
    assert b"Stage" not in shown


def test_help_and_status_import_nothing_heavy(files, out):
    allkin.run(files, out)
    script = (
        "import sys; from allkin.cli.main import main; main(['--help']);"
        "main(['status', sys.argv[1]]);"
        "print({'numpy', 'numba', 'duckdb', 'zmq', 'fastapi'} & sys.modules.keys())"
    )
    printed = subprocess.check_output([sys.executable, "-c", script, out], text=True)
    assert "finished" in printed
    assert printed.endswith("set()\n")


def test_the_projects_own_clusters_are_accepted_after_a_removal(tmp_path, files, out):
    allkin.run(files, out)
    allkin.remove(out, "a")  # it holds the representatives
    allkin.run(files[1:], tmp_path / "again", clusters=out / "results" / "clusters.tsv.gz")
    assert table(tmp_path / "again") == table(out)
