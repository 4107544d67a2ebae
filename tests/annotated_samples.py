"""Made-up annotated genomes, in the formats and folders that people download."""

import json
import random
from dataclasses import dataclass, field
from itertools import pairwise

from Bio.Data import CodonTable
from Bio.Seq import Seq
from Bio.SeqFeature import CompoundLocation, SeqFeature, SimpleLocation
from Bio.SeqRecord import SeqRecord
from genome_samples import fasta, proteins


@dataclass
class Gene:
    protein: str
    locus: str
    letters: str
    exons: list  # of (start, stop) from 0, in the order of translation
    strand: int


@dataclass
class Assembly:
    contig: str
    code: int
    bases: str = ""
    genes: list = field(default_factory=list)

    @property
    def proteins(self):
        return {gene.protein: gene.letters for gene in self.genes}


def assembly(seed, *, code=11, introns=0, families=range(8)):
    """Genes on both strands, which start with GTG now and then unless the code is 1."""
    chance, made = random.Random(seed), Assembly(f"contig{seed}", code)
    table = CodonTable.unambiguous_dna_by_id[code]
    codons = {}
    for codon, letter in table.forward_table.items():
        codons.setdefault(letter, []).append(codon)
    for number, letters in enumerate(proteins(seed, families).values()):
        start = "GTG" if number % 3 == 0 and "GTG" in table.start_codons else "ATG"
        coding = start + "".join(chance.choice(codons[letter]) for letter in letters)
        coding += table.stop_codons[0]
        cuts = [0, *sorted(chance.sample(range(4, len(coding) - 4), introns)), len(coding)]
        gene, exons = "", []
        for before, after in pairwise(cuts):
            gene += "".join(chance.choices("ACGT", k=40))
            exons.append((len(gene), len(gene) + after - before))
            gene += coding[before:after]
        strand = -1 if number % 2 else 1
        if strand < 0:
            gene = str(Seq(gene).reverse_complement())
            exons = [(len(gene) - stop, len(gene) - start) for start, stop in exons]
        exons = [(len(made.bases) + start, len(made.bases) + stop) for start, stop in exons]
        name = f"TAG{seed}_{number:05}"
        made.genes.append(Gene(f"WP_{seed}{number:08}.1", name, "M" + letters, exons, strand))
        made.bases += gene + "ACGTT"
    return made


def faa(made):
    return fasta({f"{gene.protein} product of {gene.locus}": gene.letters for gene in made.genes})


def fna(made):
    lines = (made.bases[k : k + 60] for k in range(0, len(made.bases), 60))
    return fasta({made.contig: "\n".join(lines)})


def flat_file(made, kind="genbank", *, translations=True):
    """Written by Biopython."""
    record = SeqRecord(
        Seq(made.bases), made.contig, made.contig, annotations={"molecule_type": "DNA"}
    )
    source = {"organism": "Testus maximus", "strain": "K-1"}
    record.features.append(
        SeqFeature(SimpleLocation(0, len(made.bases)), "source", qualifiers=source)
    )
    for gene in made.genes:
        parts = [SimpleLocation(*exon, gene.strand) for exon in gene.exons]
        qualifiers = {
            "locus_tag": gene.locus,
            "protein_id": gene.protein,
            "transl_table": made.code,
        }
        qualifiers["product"] = f"product of {gene.locus}"
        if translations:
            qualifiers["translation"] = gene.letters
        location = CompoundLocation(parts) if len(parts) > 1 else parts[0]
        record.features.append(SeqFeature(location, "CDS", qualifiers=qualifiers))
    return record.format(kind)


def gff(made, *, gtf=False, embedded=False):
    """With no word on the genetic code. Each part of a CDS has an id of its own."""
    rows = []
    for gene in made.genes:
        span = min(gene.exons)[0], max(gene.exons)[1]
        transcript = f"t-{gene.protein}"
        if not gtf:
            rows.append((gene, "gene", span, ".", f"ID=g-{gene.locus};locus_tag={gene.locus}"))
            rows.append((gene, "mRNA", span, ".", f"ID={transcript};Parent=g-{gene.locus}"))
        done, parts = 0, []
        for start, stop in gene.exons:
            text = f"ID=c{start};Parent={transcript};protein_id={gene.protein}"
            if gtf:
                text = f'gene_id "{gene.locus}"; transcript_id "{transcript}"; '
                text += f'exon_number "{len(parts) + 1}"; protein_id "{gene.protein}";'
            parts.append((gene, "CDS", (start, stop), -done % 3, text))
            done += stop - start
        rows += sorted(parts, key=lambda row: row[2])
    lines = [
        f"{made.contig}\tx\t{kind}\t{start + 1}\t{stop}\t.\t{'.+-'[gene.strand]}\t{phase}\t{text}\n"
        for gene, kind, (start, stop), phase, text in rows
    ]
    return "##gff-version 3\n" * (not gtf) + "".join(lines) + f"##FASTA\n{fna(made)}" * embedded


def genes_fna(made):
    return fasta({gene.locus: made.bases[slice(*gene.exons[0])] for gene in made.genes})


def ncbi_report(organisms):
    entries = (
        {"accession": name, "organism": {"organismName": it}} for name, it in organisms.items()
    )
    return "".join(json.dumps(entry) + "\n" for entry in entries)
