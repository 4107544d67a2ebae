"""Finding the genomes in files and folders, without reading them."""

from __future__ import annotations

from collections import Counter
from dataclasses import dataclass, field, replace
from pathlib import Path

from allkin.formats.faults import Fault, InputError, gathering
from allkin.formats.inputs import layouts
from allkin.formats.inputs.assemblies import SAME_ASSEMBLY, Assemblies, Source
from allkin.formats.inputs.files import Content, File, Folder
from allkin.formats.inputs.ncbi import twins
from allkin.formats.inputs.options import ReadOptions

NO_PROTEINS = "an assembly with no proteins or annotation (--call-genes finds a prokaryote's genes)"
SAME_NAME = "a genome of its name lies nearer the top of the folder"

_OTHER_FILE = "not named as FASTA, GenBank, EMBL, GFF3 or an archive"
_OTHER_FOLDER = "not the folder of one genome (name it to have it read)"
_DEEPER = "it lies deeper than the other genomes (name its folder to have it read)"
_DEEPEST = 6  # folders below the one that is given
_PROJECT_FOLDERS = {"store", "results"}


@dataclass
class Sources:
    sources: list[Source] = field(default_factory=list)
    skipped: dict[str, str] = field(default_factory=dict)  # file or folder -> why
    faults: list[Fault] = field(default_factory=list)
    reports: list[File] = field(default_factory=list)  # NCBI's

    def extend(self, other: Sources) -> None:
        self.sources += other.sources
        self.skipped |= other.skipped
        self.faults += other.faults
        self.reports += other.reports

    def skip(self, reasons: dict[Source, str]) -> None:
        for source, reason in reasons.items():
            files = source.main.file, source.annotation, source.nucleotides
            self.skipped |= source.unused | {file.label: reason for file in files if file}
        self.sources = [source for source in self.sources if source not in reasons]

    def skip_twins(self) -> None:
        names = {s: s.name for s in self.sources if s.content is not Content.ARCHIVE}
        self.skip(twins(names, {s: s.is_annotated for s in names}))

    def skip_assemblies(self, options: ReadOptions) -> None:
        if not options.call_genes:
            bare = (s for s in self.sources if s.content is Content.NUCLEOTIDES and not s.required)
            self.skip(dict.fromkeys(bare, NO_PROTEINS))

    def name_after_folders(self, sources: list[Source]) -> None:
        """Tell apart those of these that have one name, as runs that were all given one prefix."""
        names = Counter(name for name, _ in {(s.name, s.main.file.identity) for s in sources})
        sharing = Counter(source.folder for source in sources)
        alike = {s for s in sources if names[s.name] > 1 and sharing[s.folder] == 1}
        self.sources = [s.named_after_folder() if s in alike else s for s in self.sources]

    def make_distinct(self) -> None:
        """Keep one source of each name, by name. Naming the same file twice does no harm."""
        by_name: dict[tuple[str, object], Source] = {}
        for source in sorted(self.sources, key=lambda source: (source.name, source.label)):
            archive = source.content is Content.ARCHIVE and source.main.file.identity
            first = by_name.setdefault((source.name, archive), source)
            if first is source:
                continue
            if first.main.file.identity != source.main.file.identity:
                self.faults.append(same_name(source.name, first.label, source.label))
            elif source.splice:
                by_name[source.name, archive] = source
        self.sources = list(by_name.values())


def same_name(name: str, first: str, second: str) -> Fault:
    problem = f"gives the genome name {name!r}, as {first} does"
    return Fault(second, problem, "Rename one, or leave one out")


def find_sources(folder: Path, options: ReadOptions, *, named: bool = False) -> Sources:
    """The genomes and archives in a folder, with labels that start there.

    With `named`, the files directly in it are taken whatever their suffixes.
    """
    root, found = Folder.on_disk(folder, as_root=True), Sources()
    with gathering(found.faults):
        if named:
            found.sources = Assemblies(root, root.files, set(root.files)).sources()
        else:
            found = search_folder(root)
    found.skip_twins()
    found.skip_assemblies(options)
    found.make_distinct()
    return found


def search_folder(folder: Folder, *, whole: bool = False) -> Sources:
    """The genomes in a folder, and below it those that have folders of their own.

    With `whole`, as in an archive, every genome below it counts.
    """
    found = _search(folder, 0, whole, None)
    if not whole:
        # What lies deeper than the other genomes was put aside, as in `old/` or `excluded/`.
        distances = {source: _distance(source, folder) for source in found.sources}
        nearest = max(1, min((distances[s] for s in distances if s.is_annotated), default=_DEEPEST))
        found.skip({s: _DEEPER for s, distance in distances.items() if distance > nearest})
    found.name_after_folders([source for source in found.sources if source.folder is not folder])

    # An assembly gives way to its annotation; otherwise the upper file wins.
    genomes = [source for source in found.sources if source.content is not Content.ARCHIVE]
    annotated = {s.name for s in genomes if s.is_annotated}
    bare = [s for s in genomes if s.content is Content.NUCLEOTIDES]
    upper = {s.name for s in genomes if s.folder is folder and s.is_annotated}
    found.skip(
        {s: SAME_NAME for s in genomes if s.folder is not folder and s.name in upper}
        | {
            s: "an annotation of this assembly gives the genome"
            for s in bare
            if s.name in annotated
        }
    )
    return found


def _search(folder: Folder, depth: int, whole: bool, report: File | None) -> Sources:
    files, folders = folder.files, folder.folders
    if not any(layouts.has_known_suffix(file.name) for file in files):
        by_format = [each for each in folders if layouts.FORMAT_FOLDER.fullmatch(each.name)]
        if all(not each.folders for each in by_format):
            files = files + [file for each in by_format for file in each.files]
            folders = [each for each in folders if each not in by_format]
    found = _search_files(folder, files, depth, report)
    report = found.reports[0] if found.reports else report

    has_genomes = any(source.is_annotated for source in found.sources)
    for subfolder in folders:
        try:
            is_project = {each.name for each in subfolder.folders} >= _PROJECT_FOLDERS
            skip = is_project or depth == _DEEPEST
            inner = Sources() if skip else _search(subfolder, depth + 1, whole, report)
        except InputError as error:
            found.skipped[subfolder.label] = f"it {error.faults[0].problem}"
            continue
        own = [source for source in inner.sources if source.folder is subfolder]
        if not whole and (has_genomes or len(own) > 1):
            inner.skip({s: _OTHER_FOLDER for s in inner.sources if not _is_a_run(s)})
        if inner.sources or inner.reports or layouts.ASSEMBLY_ACCESSION.match(subfolder.name):
            found.extend(inner)
        else:
            found.skipped[subfolder.label] = _OTHER_FOLDER
    return found


def _search_files(folder: Folder, files: list[File], depth: int, report: File | None) -> Sources:
    by_name = {file.name: file for file in files}
    reports = [file for file in files if file.name == layouts.NCBI_REPORT]
    assemblies = Assemblies(folder, files)
    found = Sources(assemblies.sources(below=depth > 0), assemblies.skipped, reports=reports)
    # Beside an annotation's files, or further down, nucleotides are expected.
    expected = depth > 0 or any(source.has_companions for source in found.sources)
    found.sources = [
        replace(
            source,
            splice=by_name.get(source.name + layouts.SPLICE_SUFFIX),
            report=reports[0] if reports else report,
            required=source.required and not (expected and source.content is Content.NUCLEOTIDES),
        )
        for source in found.sources
    ]
    used = {*reports, *(source.splice for source in found.sources)}
    for file in files:
        if file not in used and not layouts.has_known_suffix(file.name):
            found.skipped[file.label] = _OTHER_FILE
    found.skip(
        {
            source: "an archive further down (name it, or unpack it)"
            for source in found.sources
            if source.content is Content.ARCHIVE and (depth or source.main.file.allowance)
        }
    )
    annotated = [s for s in found.sources if s.is_annotated]
    if len(annotated) == 1 and (depth or annotated[0].name != annotated[0].main.stem):
        inputs = (source for source in found.sources if source.content is Content.NUCLEOTIDES)
        found.skip(dict.fromkeys(inputs, "nucleotides in the folder of an annotated genome"))
    return found


def _is_a_run(source: Source) -> bool:
    """Whether it is surely one genome's download or annotation, and no file that was put aside."""
    return (
        layouts.is_default_name(source.main.stem)
        or source.main.stem == source.folder.name
        or bool(layouts.ACCESSION.match(source.folder.name))
        or any(reason != SAME_ASSEMBLY for reason in source.unused.values())
    )


def _distance(source: Source, top: Folder) -> int:
    """The folders between the two, but for those that tools make on the way to their output."""
    between = source.folder.trail[len(top.trail) :]
    return 1 if source.report else sum(not layouts.is_common_name(name) for name in between)
