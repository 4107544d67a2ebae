"""Keeping one protein for each gene."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace

from allkin.formats.fasta import exclude, genome_headers
from allkin.formats.faults import Fault, FileFaults, InputError, gathering, some
from allkin.formats.inputs.features import GENE_ID, Annotation
from allkin.formats.inputs.files import Content, File
from allkin.formats.inputs.headers import genes_in
from allkin.formats.inputs.layouts import SPLICE_SUFFIX
from allkin.formats.inputs.matching import IdIndex, kind_of_id, without_version
from allkin.formats.inputs.options import ReadOptions
from allkin.formats.inputs.readers import match_features, peek, read_features
from allkin.formats.inputs.sheets import MISSING, parse_sheet
from allkin.store.genome import Genome, accessions

_VERSION = r"( version)?"
_PROTEIN = r"(ensembl |refseq |ncbi )?(protein|peptide|isoform)( stable)?( ?id| accession)?"
_GENE = r"(ensembl |ncbi |entrez ?)?gene( stable)?( ?id)?"
_TITLES = {
    "protein": (
        _PROTEIN + " version",
        _PROTEIN,
        r"product accession",
        r"(ensembl )?transcript( stable)?( ?id)? version",
        r"(ensembl )?transcript( stable)?( ?id)?",
    ),
    "gene": (
        r"(ensembl )?gene( stable)? id",
        _GENE + _VERSION,
        r"locus tag",
        r"gene (name|symbol)",
    ),
    "genome": r"genome( name)?",
}
_ISOFORM = "isoform of"
_SAMPLED_DESCRIPTIONS = 200
_MANY_ISOFORMS = 0.1  # of them
_TWO_GENES = "listed under two genes", "Give each protein one gene"

Genes = dict[str, str]  # protein -> gene


def stated_genes(genome: Genome) -> Genes:
    """Those that a genome's own headers or features give."""
    genes = genes_in(genome.ids, genome.descriptions)
    column = genome.annotation.get(GENE_ID, ())
    return genes | {
        protein: gene for protein, gene in zip(genome.ids, column, strict=False) if gene
    }


def isoform_sets(genome: Genome) -> list[list[str]]:
    """The proteins of each gene that has several, as far as the genome itself says."""
    return [[genome.ids[k] for k in places] for places in _isoforms(genome, stated_genes(genome))]


def keep_longest(genome: Genome, listed: Genes, *, all_isoforms: bool) -> Genome:
    """Exclude all but the longest protein of each gene. The first in the file wins a tie.

    With `all_isoforms`, only the genes that tables have `listed` count.
    """
    stated = {} if all_isoforms else stated_genes(genome)
    genes = stated
    if listed:  # A table may list only some of the proteins of a gene.
        renamed = {stated[protein]: gene for protein, gene in listed.items() if protein in stated}
        genes = {protein: renamed.get(gene, gene) for protein, gene in stated.items()} | listed
    reasons = {}
    for places in _isoforms(genome, genes):
        longest = max(places, key=lambda k: len(genome.letters[k]))
        reason = f"{_ISOFORM} {genome.ids[longest]}"
        reasons.update({genome.ids[k]: reason for k in places if k != longest})
    genome = exclude(genome, reasons)
    gene_ids = [gene for gene in genome.annotation.get(GENE_ID, ()) if gene]
    if GENE_ID in genome.annotation and len(set(gene_ids)) == len(gene_ids):
        columns = {name: cells for name, cells in genome.annotation.items() if name != GENE_ID}
        return replace(genome, annotation=columns)
    return genome


def _isoforms(genome: Genome, genes: Genes) -> list[list[int]]:
    if len(set(genes.values())) == len(genes):
        return []
    places = defaultdict(list)
    for place, protein in enumerate(genome.ids):
        if protein in genes:
            places[genes[protein]].append(place)
    return [each for each in places.values() if len(each) > 1]


def with_untold_isoforms(genomes: Sequence[Genome]) -> list[str]:
    """The names of those that seem to have many isoforms, of which none was excluded."""
    names = []
    for genome in genomes:
        sample = genome.descriptions[:: 1 + len(genome.ids) // _SAMPLED_DESCRIPTIONS]
        described = sum(" isoform " in description for description in sample)
        told = any(reason.startswith(_ISOFORM) for reason in genome.excluded.values())
        if described > _MANY_ISOFORMS * len(sample) and not (told or genome.annotation):
            names.append(genome.name)
    return names


def read_splice(file: File, genome: Genome, options: ReadOptions) -> Genes:
    """Each line has the proteins of one gene between semicolons, as the starts of their headers."""
    ids = [*genome.ids, *genome.excluded]
    index, faults, genes = IdIndex(ids), FileFaults(file.label), Genes()
    headers: IdIndex | None = None
    for line, text in enumerate("".join(file.blocks(options.max_bytes)).split("\n"), 1):
        gene = ""
        for entry in filter(None, map(str.strip, text.split(";"))):
            names = entry.split()
            if len(names) > 1 and index.find(names[1]) is None:
                headers = headers or IdIndex(genome_headers(genome))
                names = [entry]
            for name in names:
                place = index.find(name)
                starts = headers if headers and " " in name else index
                places = starts.with_prefix(name) if place is None else [place]
                if not places:
                    remedy = "Use the start of its FASTA header"
                    faults.add(f"not in {genome.name}", remedy, line, name)
                elif len(places) > 1:
                    problem = f"both {ids[places[0]]} and {ids[places[1]]} start so"
                    faults.add(problem, "Give enough of the header to tell them apart", line, name)
                else:
                    gene = gene or ids[places[0]]
                    if genes.setdefault(ids[places[0]], gene) != gene:
                        faults.add(*_TWO_GENES, line, name)
    faults.check()
    return genes


class GeneTables:
    """The genes that the user's tables give the proteins of some genomes."""

    def __init__(self, genomes: Sequence[Genome], options: ReadOptions, *, exact: bool) -> None:
        self.genes: dict[str, Genes] = {genome.name: {} for genome in genomes}
        self.warnings: list[str] = []
        self._genomes = genomes
        self._options = options
        self._exact = exact

    def read(self, tables: Sequence[File]) -> None:
        """Each is a sheet of proteins and genes, an annotation, or OMA's `<genome>.splice`."""
        faults: list[Fault] = []
        matched: dict[str, str] = {}  # kind of id -> a table that has it
        for table in tables:
            with gathering(faults):
                if table.name.endswith(SPLICE_SUFFIX):
                    self._read_splice(table)
                    continue
                content, blocks = peek(table, self._options)
                if content in (Content.FLAT_FILE, Content.GFF):
                    genomes = self._take_features(read_features(content, blocks, table.label))
                else:
                    genomes = self._read_sheet(table, "".join(blocks))
                if not genomes:
                    remedy = "Give the first word of each protein's FASTA header, then its gene"
                    problem = "no row names a protein of the input"
                    raise InputError([Fault(table.label, problem, remedy)])
                matched |= {kind_of_id(genome.ids[0]): table.label for genome in genomes}
        if faults:
            raise InputError(faults)
        missed = defaultdict(list)
        for genome in self._genomes:
            if not self.genes[genome.name] and (label := matched.get(kind_of_id(genome.ids[0]))):
                missed[label].append(genome.name)
        for label, names in missed.items():
            self.warnings.append(f"{label} matches other genomes, but no protein of {some(names)}")

    def _read_splice(self, table: File) -> None:
        name = table.name.removesuffix(SPLICE_SUFFIX)
        genome = next((genome for genome in self._genomes if genome.name == name), None)
        if genome is None:
            problem = f"no genome is called {name!r}"
            raise InputError([Fault(table.label, problem, "Name the file after its genome")])
        self.genes[name] |= read_splice(table, genome, self._options)

    def _take_features(self, annotation: Annotation) -> list[Genome]:
        matched = []
        for genome in self._genomes:
            features = zip(genome.ids, match_features(genome, annotation), strict=True)
            if genes := {protein: each.gene_id or protein for protein, each in features if each}:
                self.genes[genome.name] |= genes
                matched.append(genome)
        return matched

    def _read_sheet(self, table: File, text: str) -> list[Genome]:
        """A row without a genome holds for every genome that has the protein."""
        rows = parse_sheet(text, table.label, _TITLES, required=("protein", "gene"))
        # Rows are found from the proteins, since the table may be that of hundreds of genomes.
        by_name = defaultdict(list)
        for row in rows:
            if row.cells["protein"] and row.cells["gene"] not in MISSING:
                for name in (row.cells["protein"], *accessions(row.cells["protein"])):
                    by_name[name].append(row)
        faults, matched = FileFaults(table.label), {}
        for genome in self._genomes:
            index, genes = IdIndex(genome.ids, exact=self._exact), self.genes[genome.name]
            names = (name for protein in genome.ids for name in (protein, *accessions(protein)))
            near = {row.line: row for name in names for row in by_name.get(name, ())}
            for line, row in sorted(near.items()):
                place = index.find(row.cells["protein"])
                if place is not None and row.cells["genome"] in (*MISSING, genome.name):
                    matched[genome.name] = genome
                    gene = without_version(row.cells["gene"])
                    if genes.setdefault(genome.ids[place], gene) != gene:
                        faults.add(*_TWO_GENES, line, row.cells["protein"])
        faults.check()
        return list(matched.values())
