import re
import shutil
from collections import defaultdict

import pytest
from genome_samples import proteins, table, write_genomes

import allkin
from allkin.orthology.result import Orthology
from allkin.store.release import Release

FILES = "orthogroups.tsv", "orthologs.tsv.gz", "species_tree.nwk", "fusions.tsv", "placed.tsv"


def groups(project):
    members = defaultdict(set)
    for group, genome, protein in table(project, "orthogroups.tsv"):
        members[group].add(f"{genome}|{protein}")
    return members


def shape(project):
    return re.sub(r"N\d+|:[-.\de]+", "", (project / "results/species_tree.nwk").read_text().strip())


def orthology(project):
    return Orthology(Release.open(project))


@pytest.fixture
def copied(finished, tmp_path):
    return shutil.copytree(finished, tmp_path / "project")


def test_the_species_tree_is_found_and_rooted(finished):
    assert shape(finished) == "(((A,B),C),((D,E),F));"
    branches = {row[0]: row for row in table(finished, "species_tree.tsv")}
    assert all(float(row[4]) > 0.9 for name, row in branches.items() if name[0] == "N")
    duplications = {name: row[6] for name, row in branches.items() if row[6] != "0"}
    assert duplications == {"N0": "1", "N1": "1", "D": "1", "E": "1"}


def test_orthogroups_follow_the_history(finished, history):
    renamed = {"mid1": "mid", "mid2": "mid", "young2": "young", "fused": "y"}
    renamed |= {"front": "broken", "back": "broken"}
    expected = defaultdict(set)
    for genome, genes in history.items():
        for gene in genes:
            expected[renamed.get(gene, gene)].add(f"{genome}|{gene}")
    assert sorted(map(sorted, groups(finished).values())) == sorted(map(sorted, expected.values()))


def test_orthologs_have_their_relations(finished):
    rows = table(finished, "orthologs.tsv.gz")
    assert rows == sorted(set(rows))
    assert len(rows) == orthology(finished).counts()["ortholog_pairs"]
    relations = {row[:4]: row[4] for row in rows}
    assert relations["A", "mid1", "B", "mid1"] == relations["A", "old1", "F", "old1"] == "1:1"
    assert relations["A", "mid1", "D", "mid"] == "n:1"
    assert relations["A", "young", "D", "young2"] == "1:n"
    assert not {("A", "mid1", "B", "mid2"), ("A", "old1", "F", "old2")} & relations.keys()


def test_two_proteins_are_told_why(finished):
    found = orthology(finished)

    def protein(label):
        return found.release.find_protein(*label.split("|"))

    def reason(one, other):
        return found.relationship(protein(one), protein(other)).reason

    assert "n:1 orthologs: they parted at the speciation N0" in reason("A|mid1", "D|mid")
    assert "duplication on the branch to N1" in reason("A|mid1", "B|mid2")
    assert "before the common ancestor" in reason("A|old1", "B|old2")
    assert "in-paralogs" in reason("D|young", "D|young2")
    assert "different families" in reason("A|core1", "B|core2")
    assert found.in_paralogs(protein("A|mid1"), "D").tolist() == [protein("A|mid2")]
    assert found.in_paralogs(protein("A|mid1"), "C").tolist() == []
    assert found.in_paralogs(protein("D|young")).tolist() == [protein("D|young2")]


def test_levels_are_nested(finished):
    found = orthology(finished)
    species = found.species_tree
    levels = [found.groups(name).membership for name in species.names]
    for node, lower in enumerate(levels[1:], 1):
        upper = levels[species.parent[node]].number_of
        assert all(len(set(upper[lower.members(k)])) == 1 for k in lower.numbers)
        assert sorted(lower.genome_names) == species.genomes_under(species.names[node])


def test_fused_split_and_placed_genes_are_listed(finished):
    rows = table(finished, "fusions.tsv")
    assert [(row[0], row[2], row[4]) for row in rows] == [
        *(("fused", "fused", part) for part in "xy"),
        *(("split", "broken", part) for part in ("front", "back")),
    ]
    assert [int(row[5]) for row in rows] == pytest.approx([1, 201, 1, 186], abs=8)
    families = {row[1:]: row[0] for row in table(finished, "families.tsv")}
    assert families["B", "x"] != families["B", "y"]
    assert [row[:2] for row in table(finished, "placed.tsv")] == [("F", "faint")]


def test_a_level_is_written_without_a_new_release(copied, command):
    status, output, _ = command("orthologs", copied, "--level", "A,C", "--threads", 1)
    assert (status, Release.open(copied).number) == (0, 1)
    assert "Level N1: 3 genomes" in output
    lines = (copied / "exports/level-N1/orthogroups.tsv").read_text().splitlines()
    first, second = (
        next(line for line in lines if f"A\tmid{k}" in line).split("\t")[0] for k in "12"
    )
    assert re.fullmatch(r"(OG\d{7})\.N1\.1 \1\.N1\.2", f"{first} {second}")


def test_a_given_tree_is_remembered_until_it_is_dropped(copied, tmp_path, command):
    (tree := tmp_path / "tree.nwk").write_text("(G,((A,B,C),(D,(E,F))Right));")
    trial = allkin.find_orthologs(copied, tmp_path / "trial", species_tree=tree, threads=1)
    assert "Right" in trial.species_tree()
    assert Release.open(copied).number == 1

    before = groups(copied)
    allkin.find_orthologs(copied, species_tree=tree, threads=1)
    assert shape(copied) == "((A,B,C),(D,(E,F))Right);"
    assert orthology(copied).counts()["trees_built"] == 0
    assert groups(copied) == before
    allkin.remove(copied, ["B"], threads=1)
    assert shape(copied) == "((A,C),(D,(E,F))Right);"
    assert command("orthologs", copied, "--species-tree", "auto", "--outgroup", "F")[0] == 0
    assert shape(copied) == "(((A,C),(D,E)),F);"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("--outgroup", "Z"), "The outgroup 'Z' is not among the genomes"),
        (("--level", "N9"), "no node named 'N9'"),
        (("-o", "{}/results"), "is a project's own"),
    ],
)
def test_bad_choices_change_nothing(copied, command, arguments, message):
    status, _, errors = command("orthologs", copied, *(word.format(copied) for word in arguments))
    assert (status, Release.open(copied).number) == (1, 1)
    assert message in errors


def test_a_genome_that_the_remembered_tree_lacks_is_no_failure(proteomes, tmp_path):
    (tree := tmp_path / "tree.nwk").write_text("((A,C),B);")
    allkin.run(proteomes[:3], tmp_path / "out", species_tree=tree, threads=1)
    allkin.run(proteomes[3:4], tmp_path / "out", threads=1)
    assert shape(tmp_path / "out") == "(((A,B),C),D);"
    assert "no leaf for 'D'" in orthology(tmp_path / "out").rooting["sentence"]


def test_a_change_keeps_ids_and_untouched_trees(copied, history, tmp_path):
    before = groups(copied)
    genome = {"new": history["A"]["core0"][:-2], "same": history["B"]["core1"]}
    allkin.run(write_genomes(tmp_path / "more", G=genome), copied, threads=1)
    assert orthology(copied).counts()["trees_built"] == 1
    assert {
        name: members - {"G|new", "G|same"} for name, members in groups(copied).items()
    } == before


def test_threads_and_memory_change_no_byte(finished, proteomes, tmp_path, monkeypatch):
    monkeypatch.setattr("allkin.orthology.forest.BATCH_CELLS", 100)
    monkeypatch.setattr("allkin.orthology.forest.BATCH_PROTEINS", 20)
    monkeypatch.setattr("allkin.orthology.leftovers.TASK_RESIDUES", 500)
    monkeypatch.setattr("allkin.orthology.result._CHUNK_ROWS", 50)
    allkin.run(proteomes[::-1], tmp_path / "out", threads=3)
    for name in FILES:
        assert (tmp_path / "out/results" / name).read_bytes() == (
            finished / "results" / name
        ).read_bytes()


@pytest.mark.parametrize(("count", "tree"), [(1, "a;"), (2, "(a,b);"), (4, None)])
def test_one_genome_and_identical_ones(tmp_path, count, tree):
    genes = proteins(0, range(5)) | {"unknown": "X" * 90}
    paths = write_genomes(tmp_path / "in", **dict.fromkeys("abcd"[:count], genes))
    allkin.run(paths, tmp_path / "out", threads=1)
    assert tree in (None, shape(tmp_path / "out"))
    rows = table(tmp_path / "out", "orthologs.tsv.gz")
    assert len(rows) == 5 * count * (count - 1) // 2
    assert all(row[1] == row[3] and row[4] == "1:1" for row in rows)


def test_ids_are_not_used_again_after_all_genomes_are_gone(tmp_path):
    paths = write_genomes(tmp_path / "in", a=proteins(0, range(2)), b=proteins(1, range(2, 4)))
    allkin.run(paths[:1], tmp_path / "out", threads=1)
    allkin.remove(tmp_path / "out", ["a"], threads=1)
    allkin.run(paths[1:], tmp_path / "out", threads=1)
    assert sorted(groups(tmp_path / "out")) == ["OG0000003", "OG0000004"]


@pytest.mark.parametrize("genes", [None, {"unknown": "X" * 90}])
def test_genomes_with_nothing_in_common(tmp_path, genes):
    genomes = {name: genes or proteins(0, [k]) for k, name in enumerate("abcd")}
    allkin.run(write_genomes(tmp_path / "in", **genomes), tmp_path / "out", threads=1)
    assert len(groups(tmp_path / "out")) == 4
    assert table(tmp_path / "out", "orthologs.tsv.gz") == []
    assert sorted(re.findall("[a-d]", shape(tmp_path / "out"))) == list("abcd")
