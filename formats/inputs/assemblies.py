"""Sorting the files of one folder by assembly, and choosing the file that gives each genome."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field, replace
from pathlib import Path

from allkin.formats.inputs import layouts
from allkin.formats.inputs.files import Content, File, Folder
from allkin.formats.inputs.layouts import Part

_NCBI_PROTEOME = "protein"
SAME_ASSEMBLY = "another file of its assembly gives the genome"


@dataclass(frozen=True, eq=False)
class Source:
    """The files that give one genome, or else an archive."""

    name: str
    main: Part
    folder: Folder
    annotation: File | None = None  # says which of a proteome's proteins share a gene
    nucleotides: File | None = None  # the genome of a GFF file
    splice: File | None = None
    report: File | None = None  # NCBI's
    unused: dict[str, str] = field(default_factory=dict)  # the assembly's other files, and why
    required: bool = False  # it is a fault, and no reason to skip it, if it gives no genome
    listed: bool = False  # it has its name from a sample sheet
    unnamed: bool = False  # neither the file nor a folder has a name that tells it from others

    @property
    def label(self) -> str:
        return self.main.file.label

    @property
    def content(self) -> Content:
        return self.main.content

    @property
    def is_annotated(self) -> bool:
        return self.content in (Content.PROTEINS, Content.FLAT_FILE, Content.GFF)

    @property
    def paths(self) -> tuple[Path, ...]:
        """Of all the files that the proteins depend on."""
        files = self.main.file, self.annotation, self.nucleotides, self.splice
        return tuple(file.path for file in files if file)

    @property
    def has_companions(self) -> bool:
        return bool(self.annotation or self.nucleotides or self.unused)

    def named_after_folder(self) -> Source:
        """Or after one further up, as for `strain1/prokka/`."""
        trail = self.folder.trail
        if self.main.stem != _NCBI_PROTEOME:
            trail = tuple(name for name in trail if not layouts.is_common_name(name))
        return replace(self, name=trail[-1]) if trail else replace(self, unnamed=True)


class Assemblies:
    """The files of a folder that have a known suffix or are `named` by the user."""

    def __init__(self, folder: Folder, files: Iterable[File], named: Collection[File] = ()) -> None:
        self._folder = folder
        self._named = named
        self._groups: dict[str, list[Part]] = defaultdict(list)
        self.skipped: dict[str, str] = {}
        for file in files:
            if file in named or layouts.has_known_suffix(file.name):
                part = Part.of(file)
                self._groups[self._assembly_of(part)].append(part)
        for name, parts in list(self._groups.items()):
            shorter = layouts.ensembl_assembly(name)
            if shorter != name and any(part.is_ensembl for part in self._groups.get(shorter, ())):
                self._groups[shorter] += [part for part in parts if part.content is Content.GFF]
                parts[:] = [part for part in parts if part.content is not Content.GFF]

    def _assembly_of(self, part: Part) -> str:
        """NCBI Datasets names only one of an assembly's files after it."""
        accession = self._folder.name
        if layouts.ASSEMBLY_ACCESSION.fullmatch(accession) and part.stem.endswith("_genomic"):
            return "" if part.stem.startswith(accession) else part.assembly
        return part.assembly

    def sources(self, *, below: bool = False, crowded: bool = False) -> list[Source]:
        """Those of the named files, if there are any. A folder `below` was found, not named.

        A `crowded` one holds other genomes than those among the files.
        """
        sources = pair_up([s for parts in self._groups.values() for s in self._choose(parts)])
        if self._named:
            sources = [source for source in sources if source.main.file in self._named]
        genomes = sum(source.is_annotated for source in sources)
        alone = genomes <= 1 and not crowded
        return [self._with_name(source, alone, below) for source in sources]

    def _with_name(self, source: Source, alone: bool, below: bool) -> Source:
        name = source.main.stem
        common = below and layouts.is_common_name(name)
        if source.content is Content.ARCHIVE:
            return source
        default = layouts.is_default_name(name)
        ncbi = not self._assembly_of(source.main) and (default or name.endswith("_genomic"))
        if ncbi or (alone and (common or default)):
            return source.named_after_folder()
        return source

    def _choose(self, parts: list[Part]) -> list[Source]:
        """The sources among the files of one assembly. Each primary proteome is one."""
        named = [part for part in parts if part.file in self._named]
        if self._named and not named and not any(p.content is Content.NUCLEOTIDES for p in parts):
            return []
        parts = sorted(parts, key=Part.preference)
        archives = [part for part in named or parts if part.content is Content.ARCHIVE]
        candidates = [part for part in parts if part not in archives and part in (named or parts)]
        mains = [part for part in candidates if not part.secondary]
        if not mains or mains[0].content is Content.NUCLEOTIDES:
            alone = [part for part in candidates if part.secondary and part.can_stand_alone]
            mains = alone + mains or (candidates if named else [])
        if mains:
            # Only different formats of a genome stand in for each other.
            first = mains[0]
            mains = [
                part
                for part in mains
                if part is first
                or part.content is first.content is Content.PROTEINS
                or (part.suffix, part.stem) == (first.suffix, first.stem)
            ]
        elif not self._named:
            self.skipped |= {part.file.label: part.secondary for part in candidates}
        others = [
            part for part in parts if part not in mains and part.content is not Content.ARCHIVE
        ]
        return [self._source(part, others) for part in mains] + [
            Source(part.stem, part, self._folder, required=bool(named)) for part in archives
        ]

    def _source(self, main: Part, others: list[Part]) -> Source:
        best = {part.content: part.file for part in reversed(others) if not part.secondary}
        annotation = nucleotides = None
        # Ensembl's headers say all that its much larger GFF3 does.
        if main.content is Content.PROTEINS and not main.is_ensembl:
            annotation = best.get(Content.GFF) or best.get(Content.FLAT_FILE)
        if main.content is Content.GFF:
            nucleotides = best.get(Content.NUCLEOTIDES)
        unused = {
            part.file.label: part.secondary or SAME_ASSEMBLY
            for part in others
            if part.file not in (annotation, nucleotides)
            and (not self._named or part.file in self._named)
        }
        required = main.file in self._named or main.has_proteome_suffix
        return Source(
            main.stem, main, self._folder, annotation, nucleotides, unused=unused, required=required
        )


def pair_up(sources: list[Source]) -> list[Source]:
    """Give each GFF file that has no genome the assembly of its name, or else the only one."""
    lone = [s for s in sources if s.content is Content.GFF and not s.nucleotides]
    if not lone:
        return sources
    free = [s for s in sources if s.content is Content.NUCLEOTIDES and not s.main.secondary]
    by_name = {source.main.assembly: source for source in free if source.main.assembly}
    partners = {s: by_name[s.main.assembly] for s in lone if s.main.assembly in by_name}
    if len(lone) == len(free) == 1:
        partners = {lone[0]: free[0]}
    taken = set(partners.values())
    return [
        replace(source, nucleotides=partner.main.file, unused=source.unused | partner.unused)
        if (partner := partners.get(source))
        else source
        for source in sources
        if source not in taken
    ]
