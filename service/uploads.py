"""From an uploaded file to jobs."""

from dataclasses import dataclass
from pathlib import Path

from allkin.formats.faults import Fault, InputError
from allkin.formats.inputs.files import Content
from allkin.formats.inputs.layouts import stem
from allkin.service.checking import FolderState
from allkin.service.intake import Intake, Receipt


class Unnamed(InputError):
    """Every genome of its kind has this file name, as with NCBI's protein.faa."""


@dataclass(frozen=True)
class Upload(Receipt):
    """The fields of a receipt are those of the first genome."""

    genomes: list[Receipt]
    skipped: dict[str, str]  # a file in an archive, and why it gave no genome
    warnings: list[str]


def accept_upload(intake: Intake, path: Path, name: str | None, replace: bool) -> Upload:
    """`path` is alone in its folder. If `name` is None, any file name can be a genome's."""
    state = FolderState(path.parent, intake.reading, named=True)
    found = state.sources()
    if not found.sources:
        reason = found.skipped.get(path.name, "holds no genome")
        raise InputError(
            found.faults or [Fault(path.name, reason, "Send its proteins or its annotation")]
        )
    [source] = found.sources
    if name is None and source.content is not Content.ARCHIVE:
        name = stem(path.name)
    if source.unnamed and not name:
        raise Unnamed([Fault(path.name, "this name is not a genome's", "Give it a name")])
    with intake.checked(state, source.label, name or None) as checked:
        replacing = {genome.name for genome in checked.genomes if replace}
        receipts = intake.accept(checked.genomes, source.label, replacing)
    first = receipts[0]
    return Upload(first.genome, first.known, first.job, receipts, checked.skipped, checked.warnings)
