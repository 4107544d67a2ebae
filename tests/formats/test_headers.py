import pytest

from allkin.formats.inputs.headers import annotate, genes_in, organism_in, other_ids
from allkin.store.genome import accessions

ENSEMBL = (
    "ENSP1.2 pep chromosome:GRCh38:17:76:87:-1 gene:ENSG1.3 transcript:ENST1.4 "
    "gene_symbol:TP53 description:tumor protein p53 [Source:HGNC Symbol;Acc:HGNC:11998]"
)
TRANSLATED_CDS = (
    "lcl|NC_1.3_prot_NP_1.1_1 [gene=thrL] [locus_tag=b0001] [db_xref=X:1,GeneID:9] "
    "[protein=a [b] c] [protein_id=NP_1.1] [location=complement(join(9..12,20..>30))]"
)


@pytest.mark.parametrize(
    ("header", "fields", "organism", "gene"),
    [
        ("WP_1.1 gyrase B [Aus bus K-1]", "||gyrase B|", "Aus bus K-1", None),
        ("WP_1.1 MULTISPECIES: dismutase [Mn] [Bacillus]", "||dismutase [Mn]|", "", None),
        ("WP_1.1 kinase [[Clostridium] x]", "||kinase|", "[Clostridium] x", None),
        (
            "ABCD_00010 Superoxide dismutase [Cu-Zn]",
            "|ABCD_00010|Superoxide dismutase [Cu-Zn]|",
            "",
            None,
        ),
        ("CTB_RS00010 WP_009871347.1 porin", "|CTB_RS00010|porin|", "", None),
        (
            "sp|P1|A_B Gyrase B OS=Aus bus (K1) OX=8 GN=gyrB PE=1",
            "gyrB||Gyrase B|",
            "Aus bus (K1)",
            None,
        ),
        ("sp|P1-2|A_B Isoform 2 OS=Aus bus", "||Isoform 2|", "Aus bus", "P1"),
        (ENSEMBL, "TP53||tumor protein p53|17:76-87(-)", "", "ENSG1.3"),
        (TRANSLATED_CDS, "thrL|b0001|a [b] c|NC_1.3:9-30(-)", "", "9"),
        ("NP_1.1 TP53 [organism=Homo sapiens] [GeneID=7157]", "TP53|||", "Homo sapiens", "7157"),
        ("c_1_2 # 729 # 1922 # -1 # ID=1_2;partial=00", "|||c_1:729-1922(-)", "", None),
        ("ENSG00000000001|ENST00000000002 ", "|||", "", "ENSG00000000001"),
        ("p like gene:abc [gene=tnpA]", "tnpA||like gene:abc|", "", None),
    ],
)
def test_what_a_header_says(header, fields, organism, gene):
    protein, _, description = header.partition(" ")
    columns = annotate([protein], [description], {})
    assert "|".join(cells[0] for cells in columns.values()) == fields
    assert organism_in([description]) == organism
    assert genes_in([protein], [description]).get(protein) == gene


def test_annotation_goes_before_the_header():
    stated = {"product": ["", "b"], "gene_id": ["1", "2"]}
    columns = annotate(["x", "y"], ["a", "a"], stated)
    assert (columns["product"], "gene_id" in columns) == (["a", "b"], False)


def test_other_names_of_a_protein():
    assert other_ids(ENSEMBL.partition(" ")[2]) == ["ENSG1.3", "ENST1.4"]
    assert other_ids("WP_009871347.1 porin") == ["WP_009871347.1"]
    assert accessions("gi|2|ref|NP_8.1|") == ["NP_8.1", "NP_8"]
    assert [accessions(name) for name in ("sp|P1|X", "gnl|db|T_1", "a|b")] == [["P1"], ["T_1"], []]
