import pytest

from allkin.query.catalog import Catalog
from allkin.query.lookup import containing, find
from allkin.query.words import one_edit_from

RECA, GYRB, GYRA = "sp|P0A7G6|RECA_ECOLI", "sp|P0AES6|GYRB_ECOLI", "sp|P0AES4|GYRA_ECOLI"
CDS, GI = "lcl|NC_1.1_prot_WP_000963143.1_1", "gi|29374663|ref|NP_813815.1|"


@pytest.mark.parametrize(
    ("text", "matched", "ids"),
    [
        (RECA, "id", [RECA]),
        (f" {RECA.lower()}\n", "id", [RECA]),
        (f"UNIPROT|{RECA}", "id", [RECA]),
        ("twin", "id", ["twin"]),
        ("TWIN", "id", ["Twin", "twin"]),
        ("K-12 | cds|Twin", "id", ["Twin"]),
        ("F0000001", "id", ["F0000001"]),
        ("WP_000963143.1", "id", ["WP_000963143.1"]),
        ("p0a7g6", "accession", [RECA]),
        ("RECA_ECOLI", "accession", [RECA]),
        ("NP_813815", "accession", [GI]),
        ("29374663", "accession", [GI]),
        ("wp_000963143", "accession", [CDS, "WP_000963143.1"]),
        ("ncbi|wp_000963143", "accession", ["WP_000963143.1"]),
        ("B2699", "accession", [CDS]),
        ("RECA", "gene", [CDS, "WP_000963143.1", RECA]),
        ("uniprot|reca", "gene", [RECA]),
        ("gyrase", "description", ["WP_000072067.2", GYRA, GYRB]),
        ("subunit b, Gyrase", "description", ["WP_000072067.2", GYRB]),
        ("gyrA subunit", "description", [GYRA]),
        ("kinase", "description", ["WP_000000004.1"]),
        ("β-HEXOKINASE".upper(), "description", ["WP_000000004.1"]),
    ],
)
def test_what_a_name_finds(catalog, text, matched, ids):
    catalog.prepare()
    for each in catalog, Catalog(catalog.release):
        found = find(each, text)
        assert (found.matched, catalog.release.protein_names(found.proteins)) == (matched, ids)


def test_a_groups_id_finds_its_members(catalog):
    row = catalog.protein_columns(find(catalog, "gyrA").proteins)
    for kind in "family", "orthogroup":
        found = find(catalog, f"uniprot|{row[kind][0].lower()}")
        assert (found.matched, found.group, len(found.proteins)) == (kind, row[kind][0], 1)
    found = find(catalog, row["orthogroup"][0])
    assert catalog.release.protein_names(found.proteins) == ["twin", GI, GYRA]


@pytest.mark.parametrize(
    ("text", "suggestions"),
    [
        ("rceA", ["recA"]),
        ("gyrse subunit", ["gyrase subunit"]),
        ("P0A7GG6", [RECA]),
        ("WP_000072067.1", ["WP_000072067"]),
        ("ncbi|gyrA", ["gyrA"]),
        ("nobody|gyrA", ["gyrA"]),
        ("Escherichia", []),
        ("", []),
        ("\udc80 .*", []),
        ("x" * 100_000, []),
    ],
    ids=lambda value: ascii(value)[:20],
)
def test_no_match_suggests_near_names(catalog, text, suggestions):
    found = find(catalog, text)
    assert (len(found.proteins), found.suggestions) == (0, suggestions)
    assert all(repr(each) in found.reason for each in suggestions)


def test_an_excluded_protein_is_known_by_its_accession_too(catalog):
    assert "It was excluded: no residues" in find(catalog, "wp_000000005").reason


def test_a_filter_takes_parts_of_words_and_ids(catalog):
    assert len(containing(catalog, "gyr")) == 3
    assert catalog.release.protein_names(containing(catalog, "p0aes4")) == [GYRA]


def test_every_kind_of_typing_mistake_is_one_edit():
    assert {"abc", "bac", "ab", "abcd", "xbc"} & one_edit_from("abc") == {
        "bac",
        "ab",
        "abcd",
        "xbc",
    }
