"""Reads the files that arrive, in a child process, and keeps each genome as it was checked.

The queue holds genomes and not files: a file may give many, and a genome may come from several.
"""

from dataclasses import dataclass, replace
from functools import lru_cache
from pathlib import Path

import msgspec

from allkin.formats.fasta import parse_genome
from allkin.formats.faults import Fault, InputError
from allkin.formats.inputs.genomes import read_source
from allkin.formats.inputs.options import ReadOptions
from allkin.formats.inputs.sources import Sources, find_sources
from allkin.formats.names import check_name
from allkin.formats.text import read_text
from allkin.service.job_queue import Job
from allkin.store.genome import Genome

SUFFIX = ".msgpack"


@dataclass(frozen=True)
class FolderState:
    """What another process needs to find the same sources. It lists the folder once for each."""

    folder: Path
    options: ReadOptions
    named: bool = False  # its files are read whatever their suffixes
    version: int = 0

    def sources(self) -> Sources:
        return find_sources(self.folder, self.options, named=self.named)


_recent_sources = lru_cache(4)(FolderState.sources)


@dataclass(frozen=True)
class CheckedGenome:
    name: str
    checksum: str
    annotation_checksum: str
    file: Path


@dataclass(frozen=True)
class CheckedSource:
    genomes: list[CheckedGenome]
    skipped: dict[str, str]
    warnings: list[str]


def check(state: FolderState, label: str, name: str | None, drafts: Path) -> CheckedSource:
    """Write the genomes of a folder's source to `drafts`. A `name` is for its only genome."""
    source = next((each for each in _recent_sources(state).sources if each.label == label), None)
    if source is None:
        raise InputError([Fault(label, "it changed while it was read", "Copy it again")])
    inputs = read_source(source, state.options)
    if name and len(inputs.genomes) > 1:
        problem = f"holds {len(inputs.genomes):,} genomes, which cannot all be named {name}"
        raise InputError([Fault(source.label, problem, "Leave the name out")])
    checked = []
    for number, genome in enumerate(inputs.genomes):
        genome = replace(genome, name=name or genome.name)
        check_name(genome.name, source.label)
        file = drafts / f"{number}{SUFFIX}"
        file.write_bytes(msgspec.msgpack.encode(genome))
        checked.append(
            CheckedGenome(genome.name, genome.checksum, genome.annotation_checksum, file)
        )
    return CheckedSource(checked, inputs.skipped, inputs.warnings)


def read_checked(file: Path) -> Genome:
    return msgspec.msgpack.decode(file.read_bytes(), type=Genome)


def read_queued(job: Job, folder: Path) -> Genome:
    """The genome that a job adds."""
    assert job.file
    file = folder / job.file
    damaged = InputError([Fault(job.source, "its copy in the queue is damaged", "Send it again")])
    try:
        if file.suffix == SUFFIX:
            genome = read_checked(file)
        else:  # The queue's first layout kept FASTA as it came. Its limits were checked then.
            genome = parse_genome(
                read_text(file), job.genome, job.source, max_length=1 << 31, keep_placeholders=True
            )
    except (FileNotFoundError, ValueError) as error:
        raise damaged from error
    if (genome.name, genome.checksum) != (job.genome, job.checksum):
        raise damaged
    return genome
