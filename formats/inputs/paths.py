"""The sources in all that the user gives: files, folders and sample sheets."""

import os
from dataclasses import replace
from pathlib import Path

from allkin.formats.faults import Fault, FileFaults, gathering, some
from allkin.formats.inputs.files import Content, File, Folder
from allkin.formats.inputs.layouts import is_common_name
from allkin.formats.inputs.named_files import NamedFiles
from allkin.formats.inputs.options import ReadOptions
from allkin.formats.inputs.readers import NoGenome
from allkin.formats.inputs.sample_sheets import is_sample_sheet, read_sample_sheet
from allkin.formats.inputs.sources import Sources, search_folder


def sources_of_paths(paths: list[Path], options: ReadOptions) -> Sources:
    found, listed, finder = Sources(), Sources(), NamedFiles()
    files = []
    for path in paths:
        with gathering(found.faults):
            if os.path.isdir(path):  # noqa: PTH112 (Path.is_dir raises on an overlong name)
                found.extend(sources_of_folder(Folder.on_disk(path), options))
            elif is_sample_sheet(File.on_disk(path)):
                files += _add_sheet(path, listed, finder, options)
            else:
                files.append(path)
    found.sources += finder.sources(files)
    found.name_after_folders([source for source in found.sources if is_common_name(source.name)])
    found.skip_twins()
    found.extend(listed)
    return found


def sources_of_folder(folder: Folder, options: ReadOptions, *, whole: bool = False) -> Sources:
    """Refuses a folder that has nothing to read."""
    found = search_folder(folder, whole=whole)
    found.skip_twins()
    bare = [source.name for source in found.sources if source.content is Content.NUCLEOTIDES]
    if len(bare) < len(found.sources) or (bare and options.call_genes):
        return found
    problem = f"no proteomes in this {'archive' if whole else 'folder'}"
    remedy = "Name the files or their own folder, or end their names in .faa, .gbk or .gff"
    if bare:
        problem = f"it has only nucleotides, not amino acids ({some(bare, 3)})"
        remedy = "Give proteins or annotation too, or add --call-genes for prokaryotes"
    elif found.reports:
        remedy = "Download it with --include protein, or run `datasets rehydrate`"
    raise NoGenome([Fault(folder.label, problem, remedy)])


def _add_sheet(sheet: Path, found: Sources, finder: NamedFiles, options: ReadOptions) -> list[Path]:
    """Returns the files that the sheet lists without names."""
    faults, files = FileFaults(str(sheet)), []
    for sample in read_sample_sheet(sheet, faults):
        inner = Sources()
        if sample.path.is_dir():
            with gathering(found.faults):
                inner = sources_of_folder(Folder.on_disk(sample.path), options)
        elif sample.name is None:
            files.append(sample.path)
        else:
            inner.sources = finder.sources([sample.path])
        if sample.name is not None and len(inner.sources) > 1:
            problem = f"{sample.path} holds {len(inner.sources)} genomes"
            faults.add(problem, "Give each genome a row of its own", sample.line)
            continue
        if name := sample.name:
            inner.sources = [
                replace(s, name=name, required=True, listed=True) for s in inner.sources
            ]
        found.extend(inner)
    with gathering(found.faults):
        faults.check()
    return files
