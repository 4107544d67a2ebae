import json
from collections import Counter
from pathlib import Path

import pytest
from genome_samples import proteins, write_genomes

import allkin
from allkin.api.estimate import measure_workload

EXAMPLE = Path(__file__).parents[2] / "examples" / "proteomes"


def test_the_report_counts_what_is_unusual(tmp_path, command):
    protein = proteins(0)["p0"]
    write_genomes(tmp_path, g={"a": protein, "odd": "MUK", "none": ""}, h={"a": f"-{protein}*"})
    status, out, _ = command("check", tmp_path, "--threads", 3)
    assert status == 0
    for line in (
        f"2 genomes, 3 proteins, {2 * len(protein) + 3} residues, 2 distinct sequences. No faults.",
        "1 protein with letters that score as X",
        "1 protein with '-' removed",
        "1 protein too short to be in a pair",
        "1 protein identical to another",
        "1 id in more than one genome",
        "excluded g|none: no residues",
        "with 3 threads",
    ):
        assert line in out
    report = json.loads(command("check", tmp_path, "--json")[1])
    assert [genome["excluded"] for genome in report["genomes"]] == [{"none": "no residues"}, {}]
    assert sorted(path.name for path in tmp_path.iterdir()) == ["g.faa", "h.faa"]


def test_the_report_says_which_file_gave_each_genome_and_why_others_did_not(tmp_path, command):
    isoforms = {f"{name} pep gene:g [Aus bus]": name for name in ("MK", "MKW")}
    write_genomes(tmp_path, **{"s": isoforms, "s.hypotheticals": {"MK": "MK"}})
    (tmp_path / "t.fna").write_text(">c\nACGT\n")
    out = command("check", tmp_path)[1]
    assert f"{tmp_path / 's.faa'}  (Aus bus)" in out
    assert f"main file has too\n  {tmp_path / 's.hypotheticals.faa'}\n" in out
    assert f"Warning: no proteins, and so no genome, in {tmp_path / 't.fna'}." in out
    assert "excluded s|MK: isoform of MKW" in out
    assert json.loads(command("check", tmp_path, "--all-isoforms", "--json")[1])["proteins"] == 2


def test_faults_and_no_paths(tmp_path, command):
    write_genomes(tmp_path, g={"a": "MK1"}, h={"a": "ACGT" * 20})
    status, out, err = command("check", tmp_path)
    assert (status, out) == (1, "")
    assert "g.faa, line 2, protein a: '1' in the sequence" in err
    assert "h.faa: these are nucleotides" in err
    assert command("check")[0] == 2
    with pytest.raises(allkin.InputError, match="2 faults"):
        allkin.check(tmp_path)


def test_the_workload_counts_close_relatives_and_copies():
    protein = "".join(proteins(0, range(4)).values()).encode()
    strains = [protein[:k] + b"X" + protein[k + 1 :] for k in range(0, 400, 10)]
    # A strain whose mutation changes its least word is not recognised, so some of 780 go uncounted.
    assert 780 / 2 < measure_workload(Counter(strains)).sequence_pairs < 781
    copies = measure_workload(Counter([protein] * 40))
    assert copies.sequence_pairs < 1
    assert copies.protein_pairs == pytest.approx(780, rel=0.01)


def test_the_workload_counts_runs_of_a_known_residue_as_low_complexity():
    letters = [b"MKQQQQQQL", b"MKQQQQQL", b"MXXXXXXXXL"]
    assert measure_workload(Counter(letters)).simple_residues == 9


def test_the_examples_disk_is_predicted_within_a_factor_of_two(tmp_path):
    allkin.run(EXAMPLE, tmp_path)
    used = sum(path.stat().st_size for path in tmp_path.rglob("*") if path.is_file())
    assert 0.5 < allkin.check(EXAMPLE).estimate.disk_bytes / used < 2
