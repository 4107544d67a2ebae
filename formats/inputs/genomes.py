"""From the paths that the user gives to checked genomes: the one reader of all commands."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import structlog

from allkin.core.arguments import AnyPath
from allkin.formats.fasta import PLACEHOLDER, Nucleotides
from allkin.formats.faults import Fault, InputError, some
from allkin.formats.inputs.archives import open_archive
from allkin.formats.inputs.assemblies import Source
from allkin.formats.inputs.copies import describe_copies
from allkin.formats.inputs.files import Content, File
from allkin.formats.inputs.isoforms import (
    Genes,
    GeneTables,
    keep_longest,
    read_splice,
    with_untold_isoforms,
)
from allkin.formats.inputs.ncbi import assembly_number, read_organisms, twins
from allkin.formats.inputs.options import ReadOptions
from allkin.formats.inputs.paths import sources_of_folder, sources_of_paths
from allkin.formats.inputs.readers import Inputs, NoGenome, read_assembly
from allkin.formats.inputs.sources import NO_PROTEINS, Sources, same_name
from allkin.formats.names import check_name
from allkin.store.genome import Genome

log = structlog.get_logger()

_FILES_LOGGED = 30  # for each reason to skip them


def read_genomes(paths: Iterable[AnyPath], **options: Any) -> list[Genome]:
    """The genomes of `read_inputs`. The rest goes to the log."""
    inputs = read_inputs(paths, **options)
    for reason, files in by_reason(inputs.skipped).items():
        log.info(f"skipped: {reason}", files=some(files, _FILES_LOGGED))
    for warning in inputs.warnings:
        log.warning(warning)
    return inputs.genomes


def read_inputs(
    paths: Iterable[AnyPath],
    *,
    isoforms: Iterable[AnyPath] = (),
    stored: Mapping[str, str] | None = None,
    replace: bool = False,
    **options: Any,
) -> Inputs:
    """The genomes in files, folders, archives and sample sheets, by name.

    `options` are those of ReadOptions. `stored` has the checksums of a project's genomes: a file
    that gave one of them gives it again, under its name and, unless it is to `replace` it, with
    its proteins. Raises one InputError that lists the faults of all files.
    """
    given, tables = list(map(Path, paths)), [File.on_disk(Path(table)) for table in isoforms]
    reader = _Reader(ReadOptions(**options))
    inputs = reader.read_paths(given, tables)
    if stored:
        inputs.genomes = reader.with_stored_names(inputs.genomes, stored)
        changed = [g for g in inputs.genomes if stored.get(g.name, g.checksum) != g.checksum]
        if (
            not replace
            and reader.options.all_isoforms
            and any(_was_literal(g, tables) for g in changed)
        ):
            with suppress(InputError):
                literal = _Reader(reader.options, literal=True).read_paths(given, tables).genomes
                known = {g.name: g for g in literal if stored.get(g.name) == g.checksum}
                inputs.genomes = [known.get(genome.name, genome) for genome in inputs.genomes]
    inputs.warnings += describe_copies(inputs.genomes)
    return inputs


def read_source(source: Source, options: ReadOptions) -> Inputs:
    """The genomes of one of the sources that `find_sources` gives."""
    reader = _Reader(options)
    reader.read(source)
    return reader.finish([])


def by_reason(skipped: Mapping[str, str]) -> dict[str, list[str]]:
    files = defaultdict(list)
    for file, reason in sorted(skipped.items()):
        files[reason].append(file)
    return files


def _was_literal(genome: Genome, tables: list[File]) -> bool:
    return bool(tables) or any(why.startswith(PLACEHOLDER) for why in genome.excluded.values())


class _Reader:
    """Gathers genomes and faults. A `literal` one takes placeholders for peptides, and matches only
    equal ids, which is how the genomes in projects of format 1 were read.
    """

    def __init__(self, options: ReadOptions, *, literal: bool = False) -> None:
        self.options = options
        self._literal = literal
        self._inputs = Inputs()
        self._faults: list[InputError] = []
        self._splices: dict[Genome, Genes] = {}
        self._sources: dict[str, Source] = {}  # by the label of the genome
        self._packed: dict[Genome, Source] = {}  # those that an archive named, and it
        self._unannotated: list[str] = []  # files and assemblies that had no proteins to give
        self._reported: dict[str, str] = {}  # an assembly in one of NCBI's reports -> its folder

    def read_paths(self, paths: list[Path], tables: list[File]) -> Inputs:
        self._read_all(sources_of_paths(paths, self.options))
        return self.finish(tables)

    def _read_all(self, found: Sources) -> None:
        found.skip_assemblies(self.options)
        found.make_distinct()
        self._faults += [InputError([fault]) for fault in found.faults]
        self._inputs.skipped |= found.skipped
        self._unannotated += [file for file, why in found.skipped.items() if why == NO_PROTEINS]
        for source in found.sources:
            self.read(source)
        for report in found.reports:
            try:
                folder = report.label.removesuffix(report.name)
                self._reported |= {name: folder + name for name in read_organisms(report)}
            except InputError as error:
                self._faults.append(error)

    def read(self, source: Source) -> None:
        try:
            if source.content is Content.ARCHIVE:
                self._read_archive(source)
                return
            check_name(source.name, source.label)
            inputs = read_assembly(source, self.options, keep_placeholders=self._literal)
            if source.splice:
                (genome,) = inputs.genomes
                self._splices[genome] = read_splice(source.splice, genome, self.options)
            self._inputs.extend(inputs)
            self._sources[source.label] = source
        except InputError as error:
            if source.required or not isinstance(error, NoGenome | Nucleotides):
                self._faults.append(error)
                return
            fault = error.faults[0]
            self._inputs.skipped |= source.unused | {
                source.label: f"{fault.problem}. {fault.remedy}"
            }
            if source.content is not Content.ARCHIVE:
                self._unannotated.append(source.label)

    def _read_archive(self, source: Source) -> None:
        genomes, before = self._inputs.genomes, len(self._inputs.genomes)
        with open_archive(source.main.file, self.options.max_bytes) as folder:
            found = sources_of_folder(folder, self.options, whole=True)
            self._read_all(found)
        if source.listed and len(genomes) > before + 1:
            problem = f"it holds {len(genomes) - before} genomes, but has one name in the sheet"
            raise InputError([Fault(source.label, problem, "Give it outside the sheet")])
        if source.listed:
            genomes[before:] = [replace(genome, name=source.name) for genome in genomes[before:]]
        else:
            self._packed |= dict.fromkeys(genomes[before:], source)

    def finish(self, tables: list[File]) -> Inputs:
        inputs = self._inputs
        self._settle_archives()
        self._check()
        self._name_the_missing()
        listed = GeneTables(inputs.genomes, self.options, exact=self._literal)
        for genome in inputs.genomes:
            listed.genes[genome.name] |= self._splices.get(genome, {})
        listed.read(tables)
        inputs.warnings += listed.warnings
        inputs.genomes = [
            keep_longest(genome, listed.genes[genome.name], all_isoforms=self.options.all_isoforms)
            for genome in sorted(inputs.genomes, key=lambda genome: genome.name)
        ]
        if not self.options.all_isoforms and (names := with_untold_isoforms(inputs.genomes)):
            inputs.warnings.append(
                f"the descriptions in {some(names)} speak of isoforms, but nothing says which "
                "share a gene; put the GFF3 file beside the proteins, or give --isoforms"
            )
        # A file that a folder's rules skip may be named too.
        for genome in inputs.genomes:
            inputs.skipped.pop(genome.source, None)
        return inputs

    def _check(self) -> None:
        """Raise all faults. If there is no genome, then why files were skipped is the fault."""
        skipped = self._inputs.skipped
        if not (self._inputs.genomes or self._faults):
            telling = {file: skipped[file] for file in self._unannotated} or skipped
            for reason, files in by_reason(telling).items():
                problem, _, remedy = reason.partition(". ")
                fault = Fault(some(files, 3), problem, remedy or "Give a genome")
                self._faults.append(NoGenome([fault]))
        if self._faults:
            kinds = {type(error) for error in self._faults}
            faults = dict.fromkeys(fault for error in self._faults for fault in error.faults)
            raise (kinds.pop() if len(kinds) == 1 else InputError)(faults)

    def _settle_archives(self) -> None:
        """An archive may lie beside its own files, or hold the twin of an assembly elsewhere."""
        genomes, reasons = self._inputs.genomes, dict[Genome, str]()
        if not self._packed:
            return
        by_name: dict[str, Genome] = {}
        for genome in sorted(genomes, key=self._packed.__contains__):
            first = by_name.setdefault(genome.name, genome)
            if first is genome or genome not in self._packed:
                continue
            found_beside = first not in self._packed and not self._packed[genome].required
            if found_beside or first.checksum == genome.checksum:
                reasons[genome] = "a genome of its name is read from outside this archive"
            else:
                self._faults.append(
                    InputError([same_name(genome.name, first.source, genome.source)])
                )
        names = {g: g.name for g in by_name.values() if not self._sources[g.source].listed}
        reasons |= twins(names, dict.fromkeys(names, True))
        self._inputs.skipped |= {genome.source: reason for genome, reason in reasons.items()}
        self._inputs.genomes = [genome for genome in genomes if genome not in reasons]

    def _name_the_missing(self) -> None:
        inputs = self._inputs
        read = {assembly_number(genome.name) for genome in inputs.genomes}
        seen = "\n".join([*self._unannotated, *self._sources])
        for name, folder in self._reported.items():
            if assembly_number(name) not in read and name not in seen:
                inputs.skipped[folder] = "an assembly of NCBI's report that has no proteins here"
                self._unannotated.append(folder)
        if self._unannotated:
            inputs.warnings.append(
                f"no proteins, and so no genome, in {some(self._unannotated, 100)}"
            )

    def with_stored_names(self, genomes: list[Genome], stored: Mapping[str, str]) -> list[Genome]:
        """A project may know a genome by its file's name, where it now gets its folder's."""
        taken = {genome.name for genome in genomes}
        renamed = []
        for genome in genomes:
            source = self._sources[genome.source]
            name = source.main.stem
            settled = source.listed or genome.name in stored or name in taken
            if not settled and name in stored and stored[name] == genome.checksum:
                taken.add(name)
                genome = replace(genome, name=name)
            renamed.append(genome)
        return sorted(renamed, key=lambda genome: genome.name)
