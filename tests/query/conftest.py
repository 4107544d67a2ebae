import pytest
from genome_samples import proteins, write_genomes

import allkin
from allkin.query.catalog import Catalog
from allkin.store.release import Release

HEADERS = {
    "uniprot": [
        "sp|P0A7G6|RECA_ECOLI Protein RecA OS=Escherichia coli OX=83333 GN=recA PE=1 SV=2",
        "sp|P0AES6|GYRB_ECOLI DNA gyrase subunit B OS=Escherichia coli OX=83333 GN=gyrB",
        "sp|P0AES4|GYRA_ECOLI DNA gyrase subunit A OS=Escherichia coli OX=83333 GN=gyrA",
        "sp|P00001|RECX_ECOLI Regulator of RecA OS=Escherichia coli OX=83333 GN=recX",
    ],
    "ncbi": [
        "WP_000963143.1 recombinase RecA [Bacillus subtilis]",
        "WP_000072067.2 DNA gyrase subunit B [Bacillus subtilis]",
        "gi|29374663|ref|NP_813815.1| hypothetical protein [Bacillus subtilis]",
        "WP_000000004.1 β-hexokinase [Bacillus subtilis]",
    ],
    "K-12 | cds": [
        "lcl|NC_1.1_prot_WP_000963143.1_1 [gene=recA_1] [locus_tag=b2699] [protein=recombinase] "
        "[protein_id=WP_000963143.1]",
        "Twin hypothetical protein",
        "twin hypothetical protein",
        "F0000001",
    ],
}


@pytest.fixture(scope="session")
def annotated_files(tmp_path_factory):
    """The k-th proteins of the genomes are orthologs."""
    genomes = {
        name: dict(zip(headers, proteins(seed, [1, 2, 4, 5]).values(), strict=True))
        for seed, (name, headers) in enumerate(HEADERS.items())
    }
    genomes["ncbi"]["WP_000000005.1 nothing [Bacillus subtilis]"] = ""
    return write_genomes(tmp_path_factory.mktemp("annotated"), **genomes)


@pytest.fixture(scope="session")
def catalog(annotated_files, tmp_path_factory):
    folder = tmp_path_factory.mktemp("named") / "out"
    allkin.run(annotated_files, folder, threads=1)
    return Catalog(Release.open(folder))
