"""From the files of one assembly to its genome, with all its isoforms.

A format's library is imported only when a file needs it.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import chain

from allkin.formats.fasta import GAPS, Nucleotides, parse_genome, read_contigs
from allkin.formats.faults import CutShort, Fault, FileFaults, InputError, some
from allkin.formats.inputs.assemblies import Source
from allkin.formats.inputs.features import (
    Annotation,
    CodingSequence,
    annotation_columns,
    build_genome,
)
from allkin.formats.inputs.files import Content, File, content_of
from allkin.formats.inputs.gene_calling import call_genes
from allkin.formats.inputs.headers import organism_in
from allkin.formats.inputs.matching import IdIndex
from allkin.formats.inputs.ncbi import organism_of
from allkin.formats.inputs.options import ReadOptions
from allkin.store.genome import Genome

_CALL_GENES = "Give an annotated file, or add --call-genes for a prokaryote"


class NoGenome(InputError):
    """A sound file that holds no proteins."""


@dataclass
class Inputs:
    genomes: list[Genome] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # file or folder -> why
    warnings: list[str] = field(default_factory=list)

    def extend(self, other: "Inputs") -> None:
        self.genomes += other.genomes
        self.skipped |= other.skipped
        self.warnings += other.warnings


def read_assembly(source: Source, options: ReadOptions, *, keep_placeholders: bool) -> Inputs:
    """The content of the main file decides how it is read, whatever its name."""
    file, inputs = source.main.file, Inputs(skipped=dict(source.unused))
    content, blocks = peek(file, options)
    if content in (Content.FLAT_FILE, Content.GFF):
        read = _read_flat_file if content is Content.FLAT_FILE else _read_gff
        annotation = read(blocks, source, options, inputs)
    else:
        try:
            genome = parse_genome(
                blocks,
                source.name,
                file.label,
                max_length=options.max_length,
                keep_placeholders=keep_placeholders,
            )
        except Nucleotides:
            if not options.call_genes or source.main.secondary:
                raise
            contigs = read_contigs(file.blocks(options.max_bytes))
            annotation = call_genes(contigs, file.label, options.genetic_code)
        else:
            annotation = None
            genome = _with_annotation(genome, source.annotation, options, inputs)
    if annotation:
        genome = build_genome(annotation, source.name, options.max_length)
        inputs.warnings += annotation.warnings
    if GAPS in genome.notes:
        inputs.warnings.append(f"removed '-' from {file.label}; coordinates are ungapped")
    organism = organism_of(source.name, source.report) or genome.organism
    inputs.genomes.append(replace(genome, organism=organism or organism_in(genome.descriptions)))
    return inputs


def peek(file: File, options: ReadOptions) -> tuple[Content, Iterator[str]]:
    """What a file holds, and all its blocks."""
    blocks = file.blocks(options.max_bytes)
    first = next(blocks, "")
    return content_of(first), chain([first], blocks)


def read_features(content: Content, blocks: Iterable[str], label: str) -> Annotation:
    """The features of a flat file or a GFF file, with no translation of our own."""
    if content is Content.FLAT_FILE:
        from allkin.formats.inputs.flat_files import read_flat_file

        return read_flat_file(blocks, label, with_bases=False)
    from allkin.formats.inputs.gff import read_gff

    return read_gff(blocks, label).annotation


def match_features(genome: Genome, annotation: Annotation) -> list[CodingSequence | None]:
    """For each protein, the first feature that has its id as a name. First names go first."""
    index = IdIndex(genome.ids)
    matched: list[CodingSequence | None] = [None] * len(genome.ids)
    for feature in annotation.features:
        place = next((k for name in feature.names if (k := index.find(name)) is not None), None)
        if place is not None and matched[place] is None:
            matched[place] = feature
    return matched


def _with_annotation(
    genome: Genome, file: File | None, options: ReadOptions, inputs: Inputs
) -> Genome:
    if file is None:
        return genome
    try:
        content, blocks = peek(file, options)
        if content not in (Content.FLAT_FILE, Content.GFF):
            inputs.skipped[file.label] = "not annotation, despite its name"
            return genome
        annotation = read_features(content, blocks, file.label)
    except InputError as error:
        if not options.all_isoforms:  # It is needed to tell the isoforms.
            raise
        inputs.skipped[file.label] = error.faults[0].problem
        return genome
    features = match_features(genome, annotation)
    if not any(features):
        inputs.skipped[file.label] = "it names none of the proteins beside it"
        return genome
    return replace(genome, organism=annotation.organism, annotation=annotation_columns(features))


def _read_flat_file(
    blocks: Iterator[str], source: Source, options: ReadOptions, inputs: Inputs
) -> Annotation:
    from allkin.formats.inputs.flat_files import read_flat_contigs, read_flat_file

    annotation = read_flat_file(blocks, source.label)
    if not annotation.features:
        if not options.call_genes:
            raise NoGenome([Fault(source.label, "it has no CDS features", _CALL_GENES)])
        contigs = read_flat_contigs(source.main.file.blocks(options.max_bytes), source.label)
        called = call_genes(contigs, source.label, options.genetic_code)
        return replace(called, organism=annotation.organism)
    if any(feature.bases for feature in annotation.features):
        from allkin.formats.inputs.coding import translate_features

        translate_features(annotation, options.genetic_code)
    return annotation


def _read_gff(
    blocks: Iterator[str], source: Source, options: ReadOptions, inputs: Inputs
) -> Annotation:
    from allkin.formats.inputs.coding import cut_out, translate_features
    from allkin.formats.inputs.gff import read_gff

    label, beside = source.label, source.nucleotides
    gff = read_gff(blocks, label)
    if not gff.has_cds:
        raise NoGenome([Fault(label, "it has no CDS features", "Give the proteins")])
    if gff.fasta and beside:
        inputs.skipped[beside.label] = "the GFF file beside it holds its own genome"
    if not (fasta := gff.fasta or (beside and beside.blocks(options.max_bytes))):
        remedy = "Put the assembly's FASTA beside it under the same name, or after a ##FASTA line"
        raise NoGenome([Fault(label, "its genome is neither in it nor beside it", remedy)])

    by_contig = defaultdict(list)
    for feature in gff.annotation.features:
        if not feature.excluded:
            by_contig[feature.contig].append(feature)
    contigs = list(by_contig)
    index, faults = IdIndex(contigs), FileFaults(label)
    remedy = "Give the whole of the assembly that was annotated"
    for name, bases in read_contigs(fasta):
        if (place := index.find(name)) is None:
            continue
        for feature in by_contig.pop(contigs[place], ()):
            if not cut_out(feature, bases, circular=gff.circular.get(feature.contig) == len(bases)):
                problem = f"a CDS lies beyond the {len(bases):,} bases of {name}"
                faults.add(problem, remedy, feature.line)
    try:
        if by_contig:
            genome = beside.label if beside and not gff.fasta else "its genome"
            raise InputError([Fault(label, f"{genome} lacks {some(list(by_contig), 3)}", remedy)])
        faults.check()
    except InputError as error:
        raise CutShort(error.faults) from None
    translate_features(gff.annotation, options.genetic_code)
    return gff.annotation
