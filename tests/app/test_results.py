import gzip
import json
import shutil

import pytest
from genome_samples import proteins, table, write_genomes

import allkin
from allkin.pipeline import results_folder
from allkin.reporting.summary import RESULT_FILES
from allkin.store.columns import records

COLI, MARKED = "E. coli K-12", "<i>&é"


def written(out):
    return json.loads((out / "results" / "summary.json").read_bytes())


@pytest.mark.parametrize(
    "name",
    [
        "proteins.tsv.gz",
        "families.tsv",
        "family_summary.tsv",
        "orthogroups.tsv",
        "orthogroup_summary.tsv",
        "orthologs.tsv.gz",
    ],
)
def test_a_table_in_python_is_that_of_its_file(project, name):
    columns = getattr(allkin.Results(project), name.partition(".")[0])()
    with (gzip.open if name.endswith(".gz") else open)(project / "results" / name, "rb") as file:
        assert file.readline().decode().split() == list(columns)
    rows = [tuple(map(str, row.values())) for row in records(columns)]
    assert rows == table(project, name)
    assert rows


def test_the_folder_holds_the_known_files(project):
    assert sorted(path.name for path in (project / "results").iterdir()) == sorted(RESULT_FILES)
    summary = written(project)
    assert summary["pan_genome"]["total"] == len(table(project, "orthogroup_counts.tsv"))
    classes = [row[5] for row in table(project, "orthogroup_summary.tsv")]
    assert summary["pan_genome"]["shell"] == classes.count("shell") > 0


def test_sequences_are_as_they_were_given(project, genomes):
    results = allkin.Results(project)
    assert {tuple(row.values()) for row in records(results.sequences())} == {
        (genome, *entry) for genome in genomes for entry in genomes[genome].items() if entry[1]
    }
    assert results.sequences(genome="lone")["protein"].tolist() == ["sp|Q1|ONE"]
    assert results.sequences("odd")["sequence"].tolist() == [genomes[MARKED]["odd"]]
    assert results.sequence(MARKED, "odd").endswith("UUU")
    with pytest.raises(allkin.AllkinError, match="Try 'half'"):
        results.find("hlaf")


def test_a_proteins_orthologs_and_trees(project):
    results = allkin.Results(project)
    rows = records(results.orthologs_of(MARKED, "p2", COLI))
    assert [(row["protein"], row["relation"]) for row in rows] == [("=copy", "1:n"), ("p2", "1:n")]
    assert "=copy" in results.gene_tree(rows[0]["orthogroup"].lower())
    assert (
        results.species_tree() == (project / "results/species_tree.nwk").read_text("utf-8").strip()
    )
    assert records(results.orthogroups("N0")) == records(results.orthogroups())


@pytest.fixture
def files(tmp_path):
    genomes = {"a": proteins(1), "b": proteins(2, [1]), "c": proteins(3, [2])}
    return write_genomes(tmp_path / "in", **genomes)


def test_results_of_another_history_are_written_again(files, tmp_path):
    out = tmp_path / "out"
    allkin.run(files[0], out, threads=1)
    backup = shutil.copytree(out / "store", tmp_path / "backup")
    allkin.run(files[1], out, threads=1)
    shutil.rmtree(out / "store")
    shutil.copytree(backup, out / "store")
    allkin.run(files[2], out, threads=1)
    assert written(out)["release"] == 2
    assert {row[0] for row in table(out, "proteins.tsv.gz")} == {"a", "c"}
    assert {row[2] for row in table(out)} == {"c"}


def test_a_small_change_leaves_large_tables_to_an_export(files, tmp_path, monkeypatch, command):
    monkeypatch.setattr(results_folder, "MOST_ROWS_AFTER_SMALL_CHANGE", 12)
    out = tmp_path / "out"
    allkin.run(files[:2], out, threads=1)
    assert written(out)["left_out"] == {}
    _, _, err = command("run", files[2], "-o", out)
    assert "proteins.tsv.gz is left out, as it would have 14 rows" in err
    assert "--format tables" in err
    left_out = written(out)["left_out"]
    assert not any((out / "results" / name).exists() for name in left_out)
    assert len(table(out)) == 2
    exported = allkin.export(out, "tables")
    assert left_out.keys() <= {path.name for path in exported.iterdir()}
    assert len((exported / "families.tsv").read_bytes().splitlines()) == 15


def test_new_families_leave_the_pairs_in_place_unless_they_are_damaged(files, tmp_path):
    out = tmp_path / "out"
    allkin.run(files, out, threads=1)
    pairs, clusters = (out / "results" / f"{name}.tsv.gz" for name in ("pairs", "clusters"))
    before = pairs.stat().st_ino, clusters.read_bytes()
    clusters.write_bytes(b"damaged")
    allkin.find_families(out, inflation=3)
    assert written(out)["release"] == 2
    assert (pairs.stat().st_ino, clusters.read_bytes()) == before


def test_a_release_without_families_answers_what_it_can(files, tmp_path, command):
    out = tmp_path / "out"
    allkin.run(files[0], out, threads=1)
    results = allkin.run(files[1], out, skip=["families"], threads=1)
    assert "2 genomes, 13 proteins, 1 pair." in str(results)
    assert set(results.proteins()["family"]) == {""}
    assert not (out / "results" / "families.tsv").exists()
    assert "1 homolog" in command("explain", out, "b|p1")[1]
    assert "2 proteins of 2 genomes match" in command("explain", out, "p1")[1]
    assert "Family: not known" in command("explain", out, "a|p1", "b|p1")[1]
    assert "has no orthogroups" in str(allkin.search(out, {"q": proteins(5)["p1"]}))
    with pytest.raises(allkin.AllkinError, match="has no orthologs"):
        allkin.export(out, "roary")
