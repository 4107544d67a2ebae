"""Which genomes a path gives, and what they are called."""

from pathlib import Path

import pytest
from annotated_samples import assembly, faa, flat_file, fna, genes_fna, gff, ncbi_report
from genome_samples import fasta, proteins
from structlog.testing import capture_logs

from allkin.formats.inputs.genomes import read_genomes, read_inputs, read_source
from allkin.formats.inputs.options import ReadOptions
from allkin.formats.inputs.sources import find_sources
from allkin.store.genome import Genome

MADE = [assembly(1), assembly(2, code=4), assembly(3)]
ACCESSIONS = [f"GCF_00000000{k}.1" for k in range(3)]
STRAINS = ["s0", "s1", "s2"]


def some_of(made):
    return fasta(dict(list(made.proteins.items())[:2]))


def datasets(k, made, *kinds):
    files = {"protein.faa": faa, "genomic.gff": gff, "genomic.gbff": flat_file}
    files |= {f"{ACCESSIONS[k]}_ASM{k}v1_genomic.fna": fna, "cds_from_genomic.fna": genes_fna}
    return {
        f"ncbi_dataset/data/{twin}/{name.replace(ACCESSIONS[k], twin)}": writer(made)
        for twin in (ACCESSIONS[k], ACCESSIONS[k].replace("GCF", "GCA"))
        for name, writer in files.items()
        if name.endswith(kinds)
    }


def run_of(folder, prefix, made, **more):
    files = {".faa": faa(made), ".fna": fna(made), ".ffn": genes_fna(made), ".txt": "", **more}
    files |= {".gbk": flat_file(made), ".gff": gff(made, embedded=True), ".tsv": "locus_tag\n"}
    return {f"{folder}/{prefix}{ending}": text for ending, text in files.items()}


def bakta(folder, prefix, made):
    more = {".hypotheticals.faa": some_of(made), ".embl": flat_file(made, "embl")}
    return run_of(folder, prefix, made, **more)


def pgap(folder, made):
    more = {"_translated_cds.faa": faa(made), "_cds_from_genomic.fna": genes_fna(made)}
    more["_with_genomic_fasta.gff"] = gff(made, embedded=True)
    return run_of(folder, "annot", made, **more) | {f"{folder}/input.fasta": fna(made)}


def uniprot(prefix, made):
    files = {"": faa(made), "_additional": some_of(made), "_DNA": genes_fna(made)}
    return {f"{prefix}{ending}.fasta.gz": text for ending, text in files.items()}


def ensembl(k, made, *folders):
    files = {
        "pep/{}.pep.all.fa.gz": faa(made),
        "pep/{}.pep.abinitio.fa.gz": some_of(made),
        "cds/{}.cds.all.fa.gz": genes_fna(made),
        "dna/{}.dna.toplevel.fa.gz": fna(made),
        "dna/{}.dna_rm.toplevel.fa.gz": fna(made).replace("AC", "NN"),
        "gff3/{}.110.gff3.gz": gff(made),
        "gff3/{}.110.abinitio.gff3.gz": "##gff-version 3\n",
    }
    return {f"s{k}/" + n.format(f"S{k}.v1"): t for n, t in files.items() if n.startswith(folders)}


LAYOUTS = {
    "NCBI, everything": (lambda k, m: datasets(k, m, ""), ACCESSIONS),
    "NCBI, GenBank only": (lambda k, m: datasets(k, m, "gbff"), ACCESSIONS),
    "NCBI, GFF3 and genome": (lambda k, m: datasets(k, m, "gff", "fna"), ACCESSIONS),
    "NCBI's FTP names": (
        lambda k, m: {
            f"{ACCESSIONS[k]}_x_{ending}.gz": writer(m)
            for ending, writer in (
                ("protein.faa", faa),
                ("translated_cds.faa", faa),
                ("genomic.fna", fna),
                ("genomic.gff", gff),
            )
        },
        [f"{name}_x_protein" for name in ACCESSIONS],
    ),
    "Prokka": (lambda k, m: run_of(f"s{k}", "PROKKA_01022026", m), STRAINS),
    "Prokka, further down": (lambda k, m: run_of(f"s{k}/prokka", f"PROKKA_0{k}022026", m), STRAINS),
    "Prokka, one prefix": (lambda k, m: run_of(f"s{k}", "mine", m), STRAINS),
    "Prokka beside its input": (
        lambda k, m: run_of(f"out{k}", f"s{k}", m) | {f"s{k}.fasta": fna(m)},
        STRAINS,
    ),
    "Bakta": (lambda k, m: bakta(f"run{k}", f"s{k}", m), STRAINS),
    "Bakta, default prefix": (lambda k, m: bakta(f"s{k}", "assembly", m), STRAINS),
    "Bakta, one folder": (lambda k, m: bakta(".", f"s{k}", m), STRAINS),
    "PGAP": (lambda k, m: pgap(f"s{k}/output", m), STRAINS),
    "UniProt": (lambda k, m: uniprot(f"UP{k}_9", m), ["UP0_9", "UP1_9", "UP2_9"]),
    "UniProt's tree": (
        lambda k, m: uniprot(f"Bacteria/UP{k}/UP{k}_9", m),
        ["UP0_9", "UP1_9", "UP2_9"],
    ),
    "Ensembl": (lambda k, m: ensembl(k, m, ""), [f"S{k}.v1.pep.all" for k in range(3)]),
    "Ensembl, GFF3": (lambda k, m: ensembl(k, m, "dna", "gff"), [f"S{k}.v1.110" for k in range(3)]),
    "GenBank": (lambda k, m: {f"s{k}.gb.gz": flat_file(m)}, STRAINS),
    "EMBL": (lambda k, m: {f"s{k}.embl": flat_file(m, "embl")}, STRAINS),
    "GFF3, embedded": (lambda k, m: {f"s{k}.gff": gff(m, embedded=True)}, STRAINS),
    "GTF": (lambda k, m: {f"s{k}.gtf": gff(m, gtf=True), f"s{k}.fa": fna(m)}, STRAINS),
    "a folder for each format": (
        lambda k, m: {f"gff/s{k}.gff3": gff(m), f"fna/s{k}.genome.fna": fna(m)},
        STRAINS,
    ),
}


@pytest.mark.parametrize("packing", ["", ".zip", ".tar.gz"])
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_genomes_and_accounts_for_its_files(
    write, read, layout, packing
):
    files_of, names = LAYOUTS[layout]
    files = {name: text for k, made in enumerate(MADE) for name, text in files_of(k, made).items()}
    if packing:
        write(f"in{packing}", files)
    else:
        for name, text in files.items():
            write(f"in/{name}", text)
    assert read(f"in{packing}") == {n: made.proteins for n, made in zip(names, MADE, strict=True)}
    inputs = read_inputs([f"in{packing}"])
    told = {*inputs.skipped, *(genome.source for genome in inputs.genomes)}
    untold = {str(Path(f"in{packing}", name)) for name in files} - told
    assert len(untold) in (0, 3)  # those that gave each genome its annotation or its bases
    assert [each for each in inputs.warnings if "code 4" not in each] == []


def test_a_folder_gives_its_proteomes_and_names_what_it_skips(write):
    for name in "a.fa", "B.FAA.gz", "E. coli K-12.fasta", "çé.1.pep", "d.aa", "e.Fas":
        write(name)
    for name in (
        "._a.faa",
        ".DS_Store",
        "notes.txt",
        "old/f.faa",
        "out/store/x",
        "out/results/a.faa",
    ):
        write(name, "junk")
    with capture_logs() as logs:
        genomes = read_genomes(["."])
    assert [genome.name for genome in genomes] == ["B", "E. coli K-12", "a", "d", "e", "çé.1"]
    assert [entry["files"] for entry in logs if "files" in entry] == ["notes.txt", "old, out"]


def test_genomes_that_were_put_aside_stay_out(write, read):
    write("GCF_000000001.1/protein.faa"), write("excluded/GCF_000000002.1/protein.faa")
    write("mine.faa"), write("old/x.faa"), write("old/x.gff", gff(MADE[0]))
    write("s/s.faa"), write("t/prokka/x.faa"), write("t/prokka/x.ffn", genes_fna(MADE[0]))
    assert list(read(".")) == ["GCF_000000001.1", "mine", "s", "x"]
    assert sorted(read_inputs(["."]).skipped)[:2] == ["excluded/GCF_000000002.1/protein.faa", "old"]


def test_names_that_only_look_like_companions_are_genomes(write, read):
    for name in "a.faa", "a_protein.faa", "a_cds.faa", "b_additional.faa", "gene.faa":
        write(name)
    write("UP1_2_additional.fasta")
    assert list(read(".")) == ["a", "a_cds", "a_protein", "b_additional", "gene"]


def test_a_named_file_is_read_whatever_its_name_and_only_once(write, read):
    write("z.dat", flat_file(MADE[0], "embl"))
    assert list(read(write("x.txt"), write("y.faa"), "z.dat", ".")) == ["x.txt", "y", "z.dat"]


def test_files_from_a_shell_pattern_count_as_in_their_folder(write, read):
    for k in range(2):
        for name, text in bakta(f"s{k}", "assembly", MADE[k]).items():
            write(name, text)
    assert list(read(*Path().glob("*/*.faa"))) == list(read("s0", "s1")) == ["s0", "s1"]
    assert list(read("s0/assembly.hypotheticals.faa")) == ["assembly.hypotheticals"]


def test_prokkas_default_name_stays_among_other_genomes(write, read):
    write("all/PROKKA_01012026.faa"), write("all/PROKKA_02012026.faa")
    assert list(read("all")) == ["PROKKA_01012026", "PROKKA_02012026"]
    assert list(read("all/PROKKA_01012026.faa")) == ["PROKKA_01012026"]


@pytest.mark.parametrize("level", [".", "ncbi_dataset", "ncbi_dataset/data"])
def test_ncbi_datasets_names_organisms_and_assemblies_without_proteins(write, read, level):
    data, (first, second, third) = "ncbi_dataset/data", ACCESSIONS
    organisms = {first: "Aus bus", second: "Cus dus", third: "Eus fus", "GCF_000000009.1": "Gus"}
    write(f"{data}/assembly_data_report.jsonl", ncbi_report(organisms))
    write(f"{data}/{first}/protein.faa.gz")
    write(f"{data}/{second}/{second}_x_genomic.fna", fna(MADE[1]))
    write(f"{data}/{third}/{third}_x_genomic.fna", fna(MADE[2]))
    write(f"{data}/GCA_000000002.2/protein.faa", faa(MADE[2]))
    inputs = read_inputs([level])
    assert {g.name: g.organism for g in inputs.genomes} == {"GCA_000000002.2": "", first: "Aus bus"}
    (warning,) = inputs.warnings
    assert [name for name in organisms if name in warning] == [second, "GCF_000000009.1"]
    assert "--call-genes" in inputs.skipped[f"{data}/{second}/{second}_x_genomic.fna"]
    assert list(read(f"{data}/{first}/protein.faa.gz")) == list(read(f"{data}/{first}")) == [first]


def test_faults_of_all_paths_come_in_one_message(write, refusal):
    write("none/readme.txt"), write("bare/a.fna", fna(MADE[0])), write("bare/b.fa", fna(MADE[1]))
    paths = write("one/g.faa"), write("two/g.fa.gz"), write("bad.faa", ">p\nM1\n")
    message = refusal(*paths, "none", "gone", "bare")
    assert "5 faults" in message
    assert "two/g.fa.gz: gives the genome name 'g', as one/g.faa does" in message
    assert "none: no proteomes in this folder" in message
    assert "bad.faa, line 2, protein p: '1' in the sequence" in message
    assert "gone: cannot be opened (No such file or directory)" in message
    assert "bare: it has only nucleotides, not amino acids (a, b). " in message
    assert "--call-genes" in message


def test_annotation_without_its_genome_is_named_in_a_folder_and_refused_alone(write, refusal):
    write("b.gff", gff(MADE[0]))
    assert "b.gff: its genome is neither in it nor beside it. Put" in refusal(".")
    write("a.faa")
    assert read_inputs(["."]).warnings == ["no proteins, and so no genome, in b.gff"]
    assert "its genome is neither in it nor beside it" in refusal("a.faa", "b.gff")


def test_a_named_gff_file_finds_its_genome(write, read):
    write("x/genes.gff3", gff(MADE[0])), write("x/chromosomes.fa", fna(MADE[0]))
    assert read("x/genes.gff3") == {"genes": MADE[0].proteins}
    paths = write("y/b.gff", gff(MADE[0])), write("z/other.fna", fna(MADE[0]))
    assert read(*paths) == {"b": MADE[0].proteins}


def test_gaps_and_copies_bring_warnings(write):
    whole = proteins(1, range(40))
    write("whole.faa", fasta(whole)), write("same.faa", fasta(whole))
    write("part.faa", fasta({f"x{k}": whole[f"p{k}"] for k in range(19)} | {"own": "M-K"}))
    write("strain.faa", fasta(whole | {"p0": "MKV"})), write("far.faa", fasta(proteins(2)))
    assert read_inputs(["."]).warnings == [
        "removed '-' from part.faa; coordinates are ungapped",
        "whole is a copy of same, with the same ids",
        "part is almost wholly a copy of part of same, which has 95% of its sequences",
    ]


def test_a_project_keeps_the_names_and_proteins_that_its_files_once_gave(write, read):
    write("s/annot.faa", faa(MADE[0]))
    write("mart.faa", ">a\nMKV\n>b\nSEQUENCEUNAVAILABLE\n")
    (pgap_run,) = read_inputs(["s"]).genomes
    literal = Genome("mart", ["a", "b"], [b"MKV", b"SEQUENCEUNAVAILABLE"], ["", ""])
    options = {
        "stored": {"annot": pgap_run.checksum, "mart": literal.checksum},
        "all_isoforms": True,
    }
    assert {name: len(each) for name, each in read("s", "mart.faa", **options).items()} == {
        "annot": 8,
        "mart": 2,
    }
    assert read("mart.faa", replace=True, **options) == {"mart": {"a": "MKV"}}
    assert list(read("s", stored={"annot": "of another strain"})) == ["s"]


def test_sources_are_found_unread_and_read_one_by_one(write, tmp_path):
    write("a.gff", gff(MADE[0])), write("a.fna", fna(MADE[0])), write("protein.faa", "junk")
    write("many.zip", {"x.faa": faa(MADE[1]), "y.gbk": flat_file(MADE[2])}), write("s.csv", "a,b")
    found = find_sources(tmp_path, ReadOptions())
    assert {s.label: ([path.name for path in s.paths], s.unnamed) for s in found.sources} == {
        "a.gff": (["a.gff", "a.fna"], False),
        "many.zip": (["many.zip"], False),
        "protein.faa": (["protein.faa"], True),
    }
    assert list(found.skipped) == ["s.csv"]
    genomes = read_source(found.sources[1], ReadOptions()).genomes
    assert [genome.source for genome in genomes] == ["many.zip/x.faa", "many.zip/y.gbk"]
