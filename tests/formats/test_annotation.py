"""GenBank, EMBL, GFF3 and GTF files, and bare assemblies."""

import itertools
import shutil
import subprocess
from dataclasses import replace
from pathlib import Path

import pytest
from annotated_samples import assembly, faa, flat_file, fna, gff
from Bio.Seq import Seq

from allkin.formats import text
from allkin.formats.faults import CutShort
from allkin.formats.inputs.genomes import read_inputs
from allkin.formats.inputs.translation import translate

WRITERS = {
    "g.gbk": lambda made: flat_file(made, translations=False),
    "g.embl": lambda made: flat_file(made, "embl", translations=False),
    "g.gff": lambda made: gff(made, embedded=True),
    "g.gtf": lambda made: gff(made, gtf=True, embedded=True),
}


@pytest.fixture(autouse=True)
def small_blocks(monkeypatch):
    monkeypatch.setattr(text, "_BLOCK_CHARACTERS", 333)


def genome_of(*paths, **options):
    (genome,) = read_inputs(paths, **options).genomes
    return genome


def table(bases, *rows):
    """GFF3 of one contig, from rows of type, start, stop, strand, phase and attributes."""
    cells = (row.split(" ", 5) for row in rows)
    lines = ("\t".join(["c", "x", *each[:3], ".", *each[3:]]) + "\n" for each in cells)
    return f"##gff-version 3\n{''.join(lines)}##FASTA\n>c\n{bases}\n"


def record(bases, *features):
    lines = [f"     CDS             {each}".replace(" /", f"\n{' ' * 21}/") for each in features]
    head = "LOCUS       NODE_1_length_30_cov_1.530 bp DNA\nFEATURES             Location/Qualifiers"
    return "\n".join([head, *lines, "ORIGIN", f"        1 {bases.lower()}", "//\n"])


@pytest.mark.parametrize("code", [1, 2, 3, 4, 5, 6, 11, 12, 25])
def test_codons_are_translated_as_biopython_does(code):
    codons = ["".join(each) for each in itertools.product("ACGTNRY", repeat=3)]
    expected = str(Seq("".join(codons)).translate(code))
    assert translate(["".join(codons).encode()], code) == [expected.encode()]


@pytest.mark.parametrize("file", WRITERS)
@pytest.mark.parametrize(("code", "introns"), [(11, 0), (4, 0), (1, 4), (6, 2)])
def test_genes_are_translated_across_exons_and_strands(write, read, file, code, introns):
    made = assembly(5, code=code, introns=introns)
    assert read(write(file, WRITERS[file](made))) == {"g": made.proteins}


@pytest.mark.skipif(not shutil.which("gffread"), reason="needs the program gffread")
def test_translation_equals_that_of_gffread(write, read):
    made = assembly(6, code=1, introns=3)
    write("g.gff", gff(made)), write("g.fna", fna(made))
    subprocess.run(["gffread", "-y", "other.faa", "-g", "g.fna", "g.gff"], check=True)
    assert list(read("g.gff")["g"].values()) == list(read("other.faa")["other"].values())


@pytest.mark.parametrize(("contig", "code"), [("MT", 2), ("chrM", 5), ("Mito", 3)])
def test_a_mitochondrion_has_its_own_code(write, read, contig, code):
    nucleus, organelle = assembly(1, code=1), replace(assembly(2, code=code), contig=contig)
    write("g.fa", fna(nucleus) + fna(organelle))
    inputs = read_inputs([write("g.gff", gff(nucleus) + gff(organelle))])
    assert read("g.gff") == {"g": nucleus.proteins | organelle.proteins}
    assert inputs.warnings == [
        f"g.gff states no genetic code for {contig}; code {code} fits its genes"
    ]


def test_a_code_that_cannot_be_inferred_can_be_given(write, read, refusal):
    made = assembly(1, code=12)
    write("g.gff", gff(made, embedded=True))
    assert read("g.gff", genetic_code=12) == {"g": made.proteins} != read("g.gff")
    assert "there is no genetic code 7" in refusal("g.gff", genetic_code=7)


@pytest.mark.parametrize(
    ("bases", "rows", "letters"),
    [
        ("CCTTGAAATAA", ["CDS 1 11 + 2 ID=p"], "LK"),
        ("TTGAAATAA", ["CDS 1 9 + 0 ID=p;start_range=.,1"], "LK"),
        ("TTATTTCAA", ["CDS 1 9 - 0 ID=p;start_range=.,1"], "MK"),
        ("ATGTGAAAATAA", ["CDS 1 12 + 0 ID=p;transl_except=(pos:4..6%2Caa:Sec)"], "MUK"),
        ("TTTTCACAT", ["CDS 1 9 - 0 ID=p;transl_except=(pos:complement(4..6)%2Caa:Sec)"], "MUK"),
        ("ATGTGAAAATAA", ["CDS 1 12 + 0 ID=p;transl_table=25"], "MGK"),
        ("ATGAAACCTAA", ["CDS 1 6 + 0 ID=p", "CDS 6 11 + 0 ID=p"], "MKT"),
        ("AAATAACCATG", ["region 1 11 + . Is_circular=true", "CDS 9 17 + 0 ID=p"], "MK"),
        (
            "AAATAACCATG",
            ["region 1 11 + . Is_circular=true", "CDS 1 6 + 0 ID=p", "CDS 9 11 + 0 ID=p"],
            "MK",
        ),
        ("atgRAAggNgc", ["CDS 1 11 + 0 ID=p"], "MXGA"),
    ],
)
def test_phases_partial_genes_exceptions_and_circles(write, read, bases, rows, letters):
    assert read(write("g.gff", table(bases, *rows))) == {"g": {"p": letters}}


def test_gff_isoforms_pseudogenes_and_names(write):
    rows = [
        "gene 1 12 + . ID=gene:G;Name=abcA;description=a%2C b [Source:X]",
        "mRNA 1 12 + . ID=transcript:short;Parent=gene:G",
        "mRNA 1 12 + . ID=transcript:long;Parent=gene:G",
        "CDS 1 3 + 0 Parent=transcript:short,transcript:long",
        "CDS 7 12 + 0 Parent=transcript:short",
        "CDS 4 12 + 0 Parent=transcript:long",
        "pseudogene 1 12 + . ID=broken",
        "CDS 1 12 + 0 ID=p1;Parent=broken",
        "CDS 1 12 + 0 ID=p2;pseudo=true",
        "CDS 1 6 + 0 ID=own;locus_tag=T_1;gene=abcA;product=x%09y",
    ]
    genome = genome_of(write("g.gff", table("ATGTGGAAATAA", *rows)))
    assert (genome.ids, genome.letters) == (["long", "T_1"], [b"MWK", b"MW"])
    assert genome.excluded == {
        "short": "isoform of long",
        "p1": "a pseudogene",
        "p2": "a pseudogene",
    }
    assert genome.annotation == {
        "gene": ["abcA", "abcA"],
        "locus_tag": ["", "T_1"],
        "product": ["a, b", "x y"],
        "position": ["c:1-12(+)", "c:1-6(+)"],
    }
    assert genome_of("g.gff", all_isoforms=True).ids == ["short", "long", "T_1"]


@pytest.mark.parametrize(
    ("cds", "protein"), [("Parent=t,t-Protein", "t"), ("ID=T_1;Parent=g,t;locus_tag=T_1", "T_1")]
)
def test_a_parent_that_is_no_transcript_makes_no_protein(write, read, cds, protein):
    above = ["gene 1 6 + . ID=g", "mRNA 1 6 + . ID=t;Parent=g", "protein 1 6 + . ID=t-Protein"]
    write("g.gff", table("ATGAAA", *above, f"CDS 1 6 + 0 {cds}"))
    assert read("g.gff", all_isoforms=True) == {"g": {protein: "MK"}}


def test_older_dialects_of_jgi_and_ncbi(write, read):
    rows = [f'CDS {k} {k + 2} + 0 name "j"; proteinId 8; exonNumber {k}' for k in (1, 7)]
    rows += ["gene 1 9 + . ID=speB"]
    rows += [f"CDS {k} {k + 2} + 0 Parent=speB;locus_tag=T{k};protein_id=P{k}" for k in (1, 4)]
    assert read(write("g.gff", table("ATGTGGAAA", *rows))) == {
        "g": {"j": "MK", "P1": "M", "P4": "W"}
    }


def test_flat_file_isoforms_pseudogenes_and_names(write):
    features = [
        '1..9 /gene="a" /protein_id="A1" /translation="MK"',
        '1..12 /gene="a" /protein_id="A2" /translation="MKW"',
        '20..29 /gene="a" /protein_id="A3" /translation="MF"',
        '30..39 /locus_tag="T_1" /protein_id="WP_1" /translation="MC"',
        '40..49 /locus_tag="T_2" /protein_id="WP_1" /translation="MC"',
        'join(50..52,gap(3),56..59) /locus_tag="T_3" /pseudo',
        '60..69 /locus_tag="T_4" /protein_id="gnl|Bakta|T_4" /translation="MD"',
        '70..79 /db_xref="GeneID:7" /protein_id="X1" /translation="ME"',
        '90..99 /db_xref="GeneID:7" /protein_id="X2" /translation="MEE"',
        'complement(1..>7) /locus_tag="T_5" /codon_start=2',
        'join(Z1.1:1..3,1..3) /locus_tag="T_6"',
    ]
    genome = genome_of(write("g.gbk", record("CCACAAC", *features)))
    assert genome.ids == ["A2", "A3", "WP_1", "T_4", "X2", "T_5"]
    assert genome.letters[-1] == b"LW"
    assert genome.excluded == {
        "A1": "isoform of A2",
        "X1": "isoform of X2",
        "T_2": "another locus of WP_1",
        "T_3": "a pseudogene",
        "T_6": "it has no translation, and lies partly in another record",
    }


@pytest.mark.parametrize(("file", "writer"), [("g.gff", gff), ("g.gbk", flat_file)])
def test_annotation_beside_a_proteome_tells_its_genes(write, refusal, file, writer):
    made = assembly(1)
    made.genes[1].locus = made.genes[0].locus
    short, long = sorted(made.genes[:2], key=lambda gene: len(gene.letters))
    write(file, writer(made))
    genome = genome_of(write("g.faa", faa(made)))
    assert genome.excluded == {short.protein: f"isoform of {long.protein}"}
    start, stop = made.genes[-1].exons[0]
    assert genome.annotation["position"][-1] == f"contig1:{start + 1}-{stop}(-)"
    assert genome.organism == ("Testus maximus K-1" if file == "g.gbk" else "")

    Path(file).unlink()
    write(f"{file}.gz", writer(made))
    write(f"{file}.gz", Path(f"{file}.gz").read_bytes()[:-30])
    assert "truncated" in refusal("g.faa")
    assert genome_of("g.faa", all_isoforms=True).excluded == {}


@pytest.mark.parametrize("file", WRITERS)
def test_a_file_that_is_cut_short_is_refused(write, refusal, file):
    content = WRITERS[file](assembly(1))
    assert file in refusal(write(file, content[:-1000]), kind=CutShort)


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (
            table("ATG", "CDS 3 1 + 0 ID=a", "CDS x 1 + 0 ID=b"),
            "line 2: a CDS runs from '3' to '1'; likewise on line 3.",
        ),
        (table("ATG", "CDS 1 3 . 0 ID=a"), "line 2: a CDS has no strand"),
        ("##gff-version 3\nc x CDS 1 3 . + 0 ID=a\n", "line 2: a CDS does not have nine columns"),
        (table("ATG", "CDS 1 3 + 0 ID=a").replace(">c", ">d"), "its genome lacks c"),
        (table("ATG", "gene 1 3 + . ID=a"), "it has no CDS features"),
        (
            table("ATGTAATGACCCTAA", "CDS 1 15 + 0 ID=a"),
            "100% of its genes have stop codons inside",
        ),
        (record("ACGT"), "it has no CDS features. Give an annotated file, or add --call-genes"),
        (record("ACGT", '1..3 /translation="M1"'), "its translation is not amino acids"),
        (record("ACGT", "1..3\n       stray words"), "is malformed"),
        (record("ACGT", "1..3 /pseudo"), "none of its CDS features gives a protein"),
        ("ID   DNAA_ECOLI   Reviewed;   467 AA.\n//\n", "these are protein records"),
    ],
)
def test_refusals_name_the_cause(write, refusal, content, message):
    assert message in refusal(write("g", content))


@pytest.mark.parametrize("code", [11, 4])
def test_genes_are_called_on_request_in_the_code_that_fits(write, read, refusal, code):
    pytest.importorskip("pyrodigal")
    made = assembly(7, code=code, families=range(260))
    assert "--call-genes" in refusal(write("g.fna", fna(made)))
    called = read("g.fna", call_genes=True)["g"]
    assert next(iter(called)) == "contig7_1"
    ends = {letters[-30:] for letters in called.values()}
    assert sum(letters[-30:] in ends for letters in made.proteins.values()) > 0.8 * len(made.genes)
