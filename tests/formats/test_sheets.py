"""Sample sheets, as each program saves them."""

import pytest
from annotated_samples import assembly, flat_file


@pytest.fixture(autouse=True)
def proteomes(write):
    write("data/a.faa", ">a\nMK\n")
    write("data/b.faa", ">b\nMK\n")


@pytest.mark.parametrize("file", ["samples.csv", "samples.txt"])
@pytest.mark.parametrize(
    "sheet",
    [
        "name,path\nE. coli,data/a.faa\n007,data/b.faa\n",
        "E. coli\tdata/a.faa\n007\tdata/b.faa",
        "data/a.faa,E. coli\ndata/b.faa,007\n",
        '\ufeffMine;;\r\n;;\r\nPath;Note;Name\r\ndata/a.faa;"x;y";E. coli\r\ndata/b.faa;;007\r\n',
        'sample, fasta\n"E. coli", data/a.faa \n\n007, "data/b.faa"\n,\n',
        "strain,year,path\nE. coli,1,data/a.faa\n007,2,data/b.faa\n",
        "sep=;\nStamm;Datei\nE. coli;data\\a.faa\n007;data\\b.faa\n",
        "name;where;size\nE. coli;data/a.faa;4,6\n007;data/b.faa;1,2\n",
        '"","name","path"\n"1","E. coli","data/a.faa"\n"2","007","data/b.faa"\n',
        '"name" "path"\n"1" "E. coli" "data/a.faa"\n"2" "007" "data/b.faa"\n',
        "name\tpath\n1\tE. coli\tdata/a.faa\n2\t007\tdata/b.faa\n",
        '"V1" "V2"\n"1" "E. coli" "data/a.faa"\n"2" "007" "data/b.faa"\n',
        ",0,1\n0,E. coli,data/a.faa\n1,007,data/b.faa\n",
        ",souche,fichier\n0,E. coli,data/a.faa\n1,007,data/b.faa\n",
        ",path\nE. coli,data/a.faa\n007,data/b.faa\n",
    ],
)
def test_sample_sheets_name_the_genomes(write, read, file, sheet):
    assert read(write(file, sheet)) == {"007": {"b": "MK"}, "E. coli": {"a": "MK"}}


@pytest.mark.parametrize(
    "sheet",
    [
        "data/a.faa\ndata/b.faa\n",
        "path\ndata/a.faa\ndata/b.faa",
        '"","x"\n"1","data/a.faa"\n"2","data/b.faa"\n',
        '"x"\n"1" "data/a.faa"\n"2" "data/b.faa"\n',
        "data\n",
    ],
)
def test_a_list_of_paths_leaves_the_names_to_the_files(write, read, sheet):
    assert list(read(write("paths.csv", sheet))) == ["a", "b"]


def test_a_row_may_name_any_form_of_one_genome(write, read):
    made = assembly(1)
    write("run/x.faa"), write("run/x.hypotheticals.faa", "junk")
    write("g.gbk", flat_file(made)), write("g.zip", {"protein.faa": ">z\nMK\n"})
    genomes = read(write("s.csv", "one,run\ntwo,g.gbk\nthree,g.zip\n"))
    assert {name: len(each) for name, each in genomes.items()} == {"one": 4, "two": 8, "three": 1}


@pytest.mark.parametrize(
    ("sheet", "message"),
    [
        ("name,path\n", "the table has no rows"),
        (
            "name,path\ng,x.faa\nh,y.faa\ni\n",
            "line 2: there is no file 'x.faa'; likewise on lines 3, 4",
        ),
        ("name,path\n,data/a.faa\n", "line 2: the genome name '' is empty"),
        (
            "name,path\ng,data/a.faa\nE. coli, K-12,b.faa\n",
            "line 3: more than the 2 cells expected",
        ),
        ("name,path\ng,data/a.faa\ng,data/b.faa\n", "gives the genome name 'g'"),
        ("name,path\ng,data\n", "line 2: data holds 2 genomes"),
        ("sample,species,path\ng,h,a.faa\n", "'sample' and 'species' could each be the name"),
        ("path,size\ndata/a.faa,4.6\n", "not clear which column has the genomes' names"),
        ("Art,Stamm,Datei\ng,h,data/a.faa\n", "not clear which column has the genomes' names"),
        ("name,path\nsouche é,data/a.faa\n".encode("cp1252"), "line 2: the encoding is not UTF-8"),
        (
            "name,path\ng,data/a.faa\n".encode("utf-16"),
            "the encoding is not UTF-8, but perhaps UTF-16",
        ),
        (bytes.fromhex("d0cf11e0a1b11ae10000"), "this is an Excel"),
    ],
)
def test_one_cause_gives_one_message(write, refusal, sheet, message):
    refused = refusal(write("samples.csv", sheet))
    assert message in refused
    assert "\n" not in refused


def test_a_workbook_is_named_as_one(write, refusal, tmp_path):
    workbook = (tmp_path / write("x.zip", {"[Content_Types].xml": ""})).read_bytes()
    for name in "book.xlsx", "book":
        assert "this is an Excel or other workbook" in refusal(write(name, workbook))
