import gzip

import pytest
from structlog.testing import capture_logs

from allkin.formats.faults import InputError
from allkin.formats.inputs.genomes import read_genomes

PROTEOME = ">p1\nMKVL\n>p2\nMKVLWE\n>p3\nMKVLWD\n>p4\nMS\n"


@pytest.fixture
def write(tmp_path):
    def write(name, text=PROTEOME):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(gzip.compress(text.encode()) if path.suffix == ".gz" else text.encode())
        return path

    return write


def names(*paths):
    return [genome.name for genome in read_genomes(paths)]


def refusal(*paths, **options):
    with pytest.raises(InputError) as caught:
        read_genomes(paths, **options)
    return str(caught.value)


def test_a_folder_gives_its_proteomes_and_names_what_it_skips(tmp_path, write):
    for name in "a.fa", "B.FAA.gz", "E. coli K-12.fasta", "çé.1.pep", "d.aa", "e.Fas":
        write(name)
    for name in "._a.faa", ".DS_Store", "notes.txt", "old/f.faa":
        write(name, "junk")
    with capture_logs() as logs:
        assert names(tmp_path) == ["B", "E. coli K-12", "a", "d", "e", "çé.1"]
    skipped = [entry["files"] for entry in logs if "files" in entry]
    assert skipped == [str(tmp_path / "notes.txt"), str(tmp_path / "old")]


def test_a_named_file_is_read_whatever_its_name_and_only_once(tmp_path, write):
    assert names(write("x.txt"), write("y.faa"), tmp_path) == ["x.txt", "y"]


@pytest.mark.parametrize("level", [".", "ncbi_dataset", "ncbi_dataset/data"])
def test_ncbi_datasets_genomes_take_their_folders_names(tmp_path, write, level):
    first = write("ncbi_dataset/data/GCF_000005845.2/protein.faa")
    write("ncbi_dataset/data/GCF_000027325.1/protein.faa.gz")
    write("ncbi_dataset/data/assembly_data_report.jsonl", "{}")
    assert names(tmp_path / level) == ["GCF_000005845.2", "GCF_000027325.1"]
    assert names(first) == names(first.parent) == ["GCF_000005845.2"]


def test_faults_of_all_paths_come_in_one_message(tmp_path, write):
    one, two = write("one/g.faa"), write("two/g.fa.gz")
    write("none/readme.txt")
    message = refusal(one, two, tmp_path / "none", write("bad.faa", ">p\nM1\n"), tmp_path / "gone")
    assert "4 faults" in message
    assert f"{two}: gives the genome name 'g', as {one} does" in message
    assert "none: no proteomes in this folder" in message
    assert "bad.faa, line 2, protein p: '1' in the sequence" in message
    assert "gone: cannot be opened (No such file or directory)" in message


def test_gaps_bring_a_warning(write):
    with capture_logs() as logs:
        read_genomes([write("aligned.faa", ">p\nM-K\n")])
    assert "coordinates are ungapped" in logs[0]["event"]


@pytest.mark.parametrize(
    "sheet",
    [
        "name,path\nE. coli,data/a.faa\n007,data/b.faa\n",
        "E. coli\tdata/a.faa\n007\tdata/b.faa",
        '\ufeffMine;;\r\n;;\r\nPath;Note;Name\r\ndata/a.faa;"x;y";E. coli\r\ndata/b.faa;;007\r\n',
        'sample, fasta\n"E. coli", data/a.faa \n\n007, "data/b.faa"\n,\n',
    ],
)
def test_sample_sheets_name_the_genomes(write, sheet):
    write("data/a.faa", ">a\nMK\n")
    write("data/b.faa", ">b\nMK\n")
    genomes = read_genomes([write("samples.csv", sheet)])
    assert {genome.name: genome.ids for genome in genomes} == {"007": ["b"], "E. coli": ["a"]}


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("name,path\n", "the table has no rows"),
        ("name,path\ng,gone.faa\n", "line 2: there is no file 'gone.faa'"),
        ("name,path\ng\n", "line 2: there is no file ''"),
        ("name,path\n,a.faa\n", "line 2: the genome name '' is empty"),
        ("name,path\ng,a.faa\nE. coli, K-12,b.faa\n", "line 3: more than the 2 cells expected"),
        ("name,path\ng,a.faa\ng,b.faa\n", "gives the genome name 'g'"),
        ("sample,species,path\ng,h,a.faa\n", "'sample' and 'species' could each be the name"),
    ],
)
def test_faulty_sample_sheets(write, sheet, message):
    write("a.faa")
    write("b.faa")
    assert message in refusal(write("samples.csv", sheet))


@pytest.mark.parametrize(
    ("file", "table"),
    [
        ("genes.tsv", "p1\tg1\np2\tg1\np3\tg1\np4\tg2\nother\tg2\n"),
        ("mart.txt", "Gene stable ID,Protein stable ID\ng1,p3\ng1,p2\ng1,p1\ng3,\n"),
        ("g.splice", "p1; p2; p3\n\np4\n"),
    ],
)
def test_the_longest_isoform_stands_for_its_gene(write, file, table):
    (genome,) = read_genomes([write("g.faa")], isoforms=[write(file, table)])
    assert genome.ids == ["p2", "p4"]
    assert genome.letters == [b"MKVLWE", b"MS"]
    assert genome.excluded == {"p1": "isoform of p2", "p3": "isoform of p2"}


def test_splice_files_in_a_folder_are_used(tmp_path, write):
    write("g.fa"), write("h.fa"), write("g.splice", "p1; p2\n")
    assert [list(genome.excluded) for genome in read_genomes([tmp_path])] == [["p1"], []]


def test_rows_can_name_a_genome_and_missing_genes_join_nothing(write):
    table = write("t.csv", "genome,protein,gene\nh,p1,a\nh,p2,a\n,p3,NA\n,p4,NA\n")
    genomes = read_genomes([write("g.fa"), write("h.fa")], isoforms=[table])
    assert [list(genome.excluded) for genome in genomes] == [[], ["p1"]]


@pytest.mark.parametrize(
    ("file", "table", "message"),
    [
        ("t.tsv", "g1\tp1\ng1\tp2\n", "no row names a protein of the input"),
        ("t.tsv", "p1\tg1\np1\tg2\n", "line 2, protein p1: listed under two genes"),
        ("g.splice", "p1; p2\np3; p2\n", "line 2, protein p2: listed under two genes"),
        ("g.splice", "p1; p9\n", "line 1, protein p9: not in g"),
        ("h.splice", "p1; p2\n", "no genome is called 'h'"),
    ],
)
def test_faulty_isoform_tables(write, file, table, message):
    assert message in refusal(write("g.faa"), isoforms=[write(file, table)])
