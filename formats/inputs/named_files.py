"""The sources of files that the user names one by one."""

from collections import defaultdict
from collections.abc import Iterable
from contextlib import suppress
from functools import cached_property
from pathlib import Path

from allkin.formats.faults import InputError
from allkin.formats.inputs import layouts
from allkin.formats.inputs.assemblies import Assemblies, Source, pair_up
from allkin.formats.inputs.files import File, Folder

_FEW_FILES = 50  # among which a GFF file's genome may have any name


class NamedFiles:
    """A file is read with those that belong to it. Each folder is listed once."""

    def __init__(self) -> None:
        self._neighbours: dict[Path, _Neighbours] = {}

    def sources(self, paths: Iterable[Path]) -> list[Source]:
        by_folder = defaultdict(set)
        for path in paths:
            by_folder[path.parent].add(path.name)
        sources = []
        for parent, names in by_folder.items():
            if parent not in self._neighbours:
                self._neighbours[parent] = _Neighbours(parent)
            named = [File.on_disk(parent / name) for name in sorted(names)]
            sources += self._neighbours[parent].sources(named)
        return pair_up(sources)


class _Neighbours:
    """The files of one folder, by assembly."""

    def __init__(self, path: Path) -> None:
        self._folder = Folder.on_disk(path)
        self._files: list[File] = []
        with suppress(InputError):  # A file can be readable in a folder that is not.
            self._files = self._folder.files
        self._by_assembly = defaultdict(list)
        for file in self._files:
            self._by_assembly[_assembly(file)].append(file)

    @cached_property
    def _crowded(self) -> bool:
        return sum(s.is_annotated for s in Assemblies(self._folder, self._files).sources()) > 1

    def sources(self, named: list[File]) -> list[Source]:
        near, names = self._files, {file.name for file in named}
        if len(near) > _FEW_FILES:
            assemblies = dict.fromkeys(map(_assembly, named))
            near = [file for assembly in assemblies for file in self._by_assembly[assembly]]
        files = named + [file for file in near if file.name not in names]
        crowded = any(layouts.is_default_name(layouts.stem(n)) for n in names) and self._crowded
        return Assemblies(self._folder, files, set(named)).sources(crowded=crowded)


def _assembly(file: File) -> str:
    """Equal for all files that may belong together."""
    return layouts.Part.of(file).assembly.partition(".")[0]
