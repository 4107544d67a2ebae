import pytest

from allkin.formats.inputs.genomes import read_inputs
from allkin.formats.inputs.isoforms import isoform_sets

MRNAS = "".join(f"c\tx\tmRNA\t1\t9\t.\t+\t.\tID=p{k};Parent=g{k // 4}\n" for k in range(1, 5))


def ensembl(species, *, versions=True, tags=False):
    """Proteins 0 and 1 are of gene 0, and 2 and 3 of gene 1. The odd ones are longer."""
    return "".join(
        f">ENS{species}P{k:011}{f'.{k + 1}' * versions}"
        f"{f' pep gene:ENS{species}G{k // 2:011}.1' * tags}\nMK{'W' * k}\n"
        for k in range(4)
    )


def excluded(*paths, **options):
    return [list(genome.excluded) for genome in read_inputs(paths, **options).genomes]


@pytest.mark.parametrize(
    ("file", "table"),
    [
        ("genes.tsv", "p1\tg1\np2\tg1\np3\tg1\np4\tg2\nother\tg2\n"),
        (
            "mart.txt",
            "Gene stable ID,Gene name,Protein stable ID\ng1,a,p3\ng1,a,p2\ng1,a,p1\ng3,,\n",
        ),
        (
            "r.txt",
            '"ensembl_gene_id" "ensembl_peptide_id"\n"1" "g" "p1"\n"2" "g" "p2"\n"3" "g" "p3"\n',
        ),
        ("pandas.csv", ",0,1\n0,p1,g\n1,p2,g\n2,p3,g\n"),
        ("ann.txt", MRNAS),
        ("g.splice", "p1; p2; p3\n\np4\n"),
    ],
)
def test_the_longest_isoform_stands_for_its_gene(write, file, table):
    (genome,) = read_inputs([write("g.faa")], isoforms=[write(file, table)]).genomes
    assert genome.ids == ["p2", "p4"]
    assert genome.letters == [b"MKVLWE", b"MS"]
    assert genome.excluded == {"p1": "isoform of p2", "p3": "isoform of p2"}


def test_genes_that_the_headers_state_count_unless_all_isoforms_are_wanted(write):
    write("g.pep.all.fa", ensembl("", tags=True))
    assert excluded(".") == [["ENSP00000000000.1", "ENSP00000000002.3"]]
    (genome,) = read_inputs(["."], all_isoforms=True).genomes
    assert isoform_sets(genome) == [genome.ids[:2], genome.ids[2:]]


def test_names_and_descriptions_join_nothing(write):
    headers = [
        "a x GN=tnpA",
        "b x GN=tnpA",
        "c [gene=tnpA]",
        "d [gene=tnpA]",
        "e y isoform X1",
        "f y isoform X2",
    ]
    assert excluded(write("g.faa", "".join(f">{header}\nMK\n" for header in headers))) == [[]]
    assert "descriptions in g speak of isoforms" in read_inputs(["g.faa"]).warnings[0]


@pytest.mark.parametrize("in_file", [False, True])
@pytest.mark.parametrize(
    ("titles", "row"),
    [
        ("Gene stable ID,Protein stable ID", "{g},{p}"),
        ("Gene stable ID version,Protein stable ID version", "{g}.2,{p}.9"),
        (
            "Gene stable ID,Gene stable ID version,Protein stable ID,Protein stable ID version",
            "{g},{g}.1,{p},{p}.1",
        ),
    ],
)
def test_ids_match_with_or_without_versions(write, in_file, titles, row):
    rows = [row.format(g=f"ENSG{k // 2:011}", p=f"ENSP{k:011}") for k in range(4)]
    table = write("mart.csv", "\n".join([titles, *rows]))
    assert len(excluded(write("h.faa", ensembl("", versions=in_file)), isoforms=[table])[0]) == 2


def test_a_number_after_a_dot_is_not_always_a_version(write):
    write("g.faa", ">g1.1\nMK\n>g1.2\nMKW\n>g2.1\nMF\n")
    assert excluded("g.faa", isoforms=[write("t.csv", "g1.1,a\ng1.3,a\ng1,a\ng2.2,a\n")]) == [[]]


def test_a_table_that_misses_a_genome_of_its_kind_says_so(write):
    write("human.faa", ensembl("")), write("mouse.faa", ensembl("MUS")), write("coli.faa")
    table = write("t.csv", "ENSP00000000000,a\nENSP00000000001,a\n")
    warnings = read_inputs(["."], isoforms=[table]).warnings
    assert warnings[0] == "t.csv matches other genomes, but no protein of mouse"


def test_splice_files_in_a_folder_are_used_and_may_give_prefixes(write):
    write("g.fa", ">sp|P1|A\nMK\n>sp|P12|B\nMKW\n>x one two\nMKWW\n>y\nMF\n"), write("h.fa")
    write("g.splice", "sp|P1|; sp|P12; x one\n")
    assert excluded(".") == [["sp|P1|A", "sp|P12|B"], []]


def test_rows_can_name_a_genome_and_missing_genes_join_nothing(write):
    table = write("t.csv", "genome,protein,gene\nh,p1,a\nh,p2,a\n,p3,NA\n,p4,NA\n")
    assert excluded(write("g.fa"), write("h.fa"), isoforms=[table]) == [[], ["p1"]]


@pytest.mark.parametrize(
    ("file", "table", "message"),
    [
        ("t.tsv", "g1\tp1\ng1\tp2\n", "no row names a protein of the input"),
        ("t.tsv", "p1\tg1\np1\tg2\n", "line 2, protein p1: listed under two genes"),
        ("g.splice", "p1; p2\np3; p2\n", "line 2, protein p2: listed under two genes"),
        ("g.splice", "p1; p9\np8\n", "line 1, protein p9: not in g; likewise on line 2"),
        ("g.splice", "p; p2\n", "line 1, protein p: both p1 and p2 start so"),
        ("h.splice", "p1; p2\n", "no genome is called 'h'"),
    ],
)
def test_faulty_isoform_tables(write, refusal, file, table, message):
    assert message in refusal(write("g.faa"), isoforms=[write(file, table)])
