import csv
import re
from collections import defaultdict

import pytest
from Bio import SeqIO
from genome_samples import proteins, write_genomes

import allkin
from allkin.formats.exports.pan_genome import as_text
from allkin.store.columns import records

THREE = ["E. coli K-12", "<i>&é", "small"]
TAXA = {"E._coli_K-12": "E. coli K-12", "_i___": "<i>&é", "small": "small"}


def read_csv(path, **options):
    with path.open(encoding="utf-8", newline="") as file:
        return list(csv.reader(file, **options))


def read_fasta(path):
    with path.open(encoding="utf-8") as file:
        return list(SeqIO.parse(file, "fasta"))


def members(project, chosen):
    """Orthogroup -> genome -> proteins."""
    groups = defaultdict(lambda: defaultdict(list))
    for row in records(allkin.Results(project).orthogroups()):
        if row["genome"] in chosen:
            groups[row["orthogroup"]][row["genome"]].append(row["protein"])
    return groups


@pytest.mark.parametrize("chosen", [None, ["small", "E. coli K-12"]])
def test_roary(project, genomes, tmp_path, chosen):
    folder = allkin.export(project, "roary", tmp_path / "pan", genomes=chosen)
    names = sorted(chosen or genomes)
    groups = members(project, names)
    header, *rows = read_csv(folder / "gene_presence_absence.csv")
    assert (header[:3], header[14:]) == (["Gene", "Non-unique Gene name", "Annotation"], names)
    assert {row[0]: row[14:] for row in rows} == {
        name: ["\t".join(group.get(g, [])).replace("=copy", "'=copy") for g in names]
        for name, group in groups.items()
    }
    isolates = [int(row[3]) for row in rows]
    assert isolates == [len(groups[row[0]]) for row in rows] == sorted(isolates, reverse=True)
    assert read_csv(folder / "gene_presence_absence.Rtab", delimiter="\t") == [
        ["Gene", *names],
        *([row[0], *(f"{bool(cell):d}" for cell in row[14:])] for row in rows),
    ]
    reference = read_fasta(folder / "pan_genome_reference.faa")
    assert [record.id for record in reference] == [row[0] for row in rows]
    for record in reference:
        group = groups[record.id]
        assert str(record.seq) in [genomes[g][protein] for g in group for protein in group[g]]
    alone = allkin.export(project, "representatives", tmp_path / "alone.faa", genomes=chosen)
    assert alone.read_bytes() == (folder / "pan_genome_reference.faa").read_bytes()


def test_no_cell_of_a_pan_genome_is_a_formula_or_reads_as_absent(tmp_path):
    letters = proteins(1, [1, 2]).values()
    genome = dict(zip(["0 =1+1", "@x [gene=-1] [protein=a;+b]"], letters, strict=True))
    allkin.run(write_genomes(tmp_path, **{"=g": genome}), tmp_path / "out", threads=1)
    folder = allkin.export(tmp_path / "out", "roary")
    header, *rows = read_csv(folder / "gene_presence_absence.csv")
    assert header[14:] == ["'=g"]
    assert sorted([*row[1:3], row[14]] for row in rows) == [
        ["", "'=1+1", "'0"],
        ["'-1", "a;'+b", "'@x"],
    ]
    assert (folder / "gene_presence_absence.Rtab").read_text().startswith("Gene\t'=g\n")
    assert [as_text(text) for text in ("a-b=c", " =1", "a\t=1")] == ["a-b=c", "' =1", "a\t'=1"]


@pytest.mark.parametrize("missing", [0, 1, 9])
def test_single_copies_and_their_supermatrix(project, genomes, tmp_path, missing):
    expected = {
        name: {genome: re.sub("U", "X", genomes[genome][ids[0]]) for genome, ids in group.items()}
        for name, group in members(project, THREE).items()
        if len(group) >= max(3 - missing, 2) and all(len(ids) == 1 for ids in group.values())
    }
    options = {"genomes": THREE, "missing": missing}
    folder = allkin.export(project, "single-copy", tmp_path / "files", **options)
    assert expected == {
        path.stem: {TAXA[record.id]: str(record.seq) for record in read_fasta(path)}
        for path in folder.glob("*.faa")
    }

    folder = allkin.export(project, "supermatrix", tmp_path / "matrix", **options, threads=2)
    rows = {TAXA[record.id]: str(record.seq) for record in read_fasta(folder / "supermatrix.faa")}
    spans = re.findall(r"charset (\w+) = (\d+)-(\d+);", (folder / "partitions.nex").read_text())
    assert (
        re.findall(r"LG, (\w+) = (\d+)-(\d+)\n", (folder / "partitions.txt").read_text()) == spans
    )
    assert {len(row) for row in rows.values()} == {int(spans[-1][2])}
    assert expected == {
        name: {
            genome: letters
            for genome, row in rows.items()
            if (letters := row[int(start) - 1 : int(end)].replace("-", ""))
        }
        for name, start, end in spans
    }


def test_a_genome_without_single_copies(project, tmp_path, command):
    status, _, err = command("export", project, "--format", "supermatrix", "-o", tmp_path / "m")
    assert status == 1
    assert "No orthogroup has one copy in each of the 4 genomes. --missing 1 gives" in err
    _, _, err = command("export", project, "--format=supermatrix", "--missing=1", "-o", tmp_path)
    assert "lone is left out" in err
    assert {record.id for record in read_fasta(tmp_path / "supermatrix.faa")} == TAXA.keys()


def test_oma_gets_an_outgroup_and_the_isoforms(tmp_path):
    genomes = {name: proteins(seed) for seed, name in enumerate(["a", "b.1", "far"])}
    letters = genomes["a"]["p1"]
    genomes["a"] |= {"P1 pep gene:G1 description:x; y": letters[5:], "P10 pep gene:G1": letters[9:]}
    out, files = tmp_path / "out", write_genomes(tmp_path / "in", **genomes)
    allkin.run(files, out, all_isoforms=True, outgroup=["far"], min_score=200, threads=1)
    folder = allkin.export(out, "oma")
    assert (
        folder / "allkin.drw"
    ).read_text() == "\nMinScore := 200;\nOutgroupSpecies := ['far'];\n"
    assert {path.name: path.read_text() for path in folder.glob("DB/*.splice")} == {
        "a.splice": "P1 pep gene:G1 description:x;P10 pep gene:G1\n"
    }
    for chosen, outgroups in ((["a", "b.1"], "\\['(a|b_1)'\\]"), (["a"], "'none'")):
        folder = allkin.export(out, "oma", tmp_path / str(len(chosen)), genomes=chosen)
        assert re.search(f"OutgroupSpecies := {outgroups};", (folder / "allkin.drw").read_text())
