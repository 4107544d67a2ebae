"""What a run would make of some input, without starting it."""

import textwrap
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from allkin.align.pairs import PairRule
from allkin.api.estimate import Estimate, estimate_run
from allkin.core.allocation import default_threads
from allkin.core.arguments import AnyPath, listed
from allkin.core.errors import AllkinError
from allkin.core.wording import counted
from allkin.formats.fasta import GAPS, ODD_LETTERS
from allkin.formats.inputs.genomes import by_reason, read_inputs
from allkin.formats.limits import MAX_LENGTH
from allkin.store.genome import Genome

_EXCLUDED_SHOWN = 10
_FILE_LIST: dict[str, Any] = {
    "width": 100,
    "initial_indent": "  ",
    "subsequent_indent": "  ",
    "break_long_words": False,
    "break_on_hyphens": False,
}


@dataclass(frozen=True)
class GenomeReport:
    name: str
    source: str
    organism: str
    checksum: str
    proteins: int
    residues: int
    longest: int
    odd_letters: int  # proteins with letters that score as X
    gaps_removed: int  # proteins
    too_short: int  # proteins that cannot reach the default span of a pair
    excluded: dict[str, str]  # id -> reason


@dataclass(frozen=True)
class InputReport:
    genomes: list[GenomeReport]
    proteins: int
    residues: int
    sequences: int  # distinct ones
    shared_ids: int  # ids that several genomes have
    estimate: Estimate
    skipped: dict[str, str]  # file or folder -> why it gave no genome
    warnings: list[str]

    def __str__(self) -> str:
        parts = (
            self._table(),
            self._counts(),
            self._skipped(),
            self._warnings(),
            [str(self.estimate)],
        )
        return "\n\n".join("\n".join(lines) for lines in parts if lines)

    def _table(self) -> list[str]:
        width = max(len("Genome"), *(len(genome.name) for genome in self.genomes))
        lines = [f"{'Genome':<{width}}  Proteins     Residues  Longest  Excluded  File"]
        return lines + [
            f"{genome.name:<{width}} {genome.proteins:9,} {genome.residues:12,} "
            f"{genome.longest:8,} {len(genome.excluded):9,}  {genome.source}"
            + (f"  ({genome.organism})" if genome.organism else "")
            for genome in self.genomes
        ]

    def _counts(self) -> list[str]:
        lines = [
            f"{counted(len(self.genomes), 'genome')}, {counted(self.proteins, 'protein')}, "
            f"{counted(self.residues, 'residue')}, {counted(self.sequences, 'distinct sequence')}. "
            "No faults.",
        ]
        remarks = {
            "with letters that score as X": sum(genome.odd_letters for genome in self.genomes),
            "with '-' removed": sum(genome.gaps_removed for genome in self.genomes),
            "too short to be in a pair": sum(genome.too_short for genome in self.genomes),
            "identical to another and not aligned again": self.proteins - self.sequences,
        }
        lines += [f"  {counted(n, 'protein')} {remark}" for remark, n in remarks.items() if n]
        if self.shared_ids:
            lines.append(f"  {counted(self.shared_ids, 'id')} in more than one genome")
        excluded = [
            f"  excluded {genome.name}|{protein}: {reason}"
            for genome in self.genomes
            for protein, reason in genome.excluded.items()
        ]
        lines += excluded[:_EXCLUDED_SHOWN]
        if rest := excluded[_EXCLUDED_SHOWN:]:
            lines.append(f"  and {len(rest):,} more excluded; --json lists all")
        return lines

    def _skipped(self) -> list[str]:
        lines = []
        for reason, files in by_reason(self.skipped).items():
            lines.append(f"Skipped: {reason}")
            lines += textwrap.wrap(", ".join(files), **_FILE_LIST)
        return lines

    def _warnings(self) -> list[str]:
        return [f"Warning: {warning}." for warning in self.warnings]


def check(
    paths: AnyPath | Iterable[AnyPath],
    *,
    isoforms: AnyPath | Iterable[AnyPath] = (),
    all_isoforms: bool = False,
    call_genes: bool = False,
    genetic_code: int | None = None,
    max_length: int = MAX_LENGTH,
    keep_biased: bool = False,
    threads: int | None = None,
) -> InputReport:
    """Read genomes as `run` does, and estimate what a default run of them would need.

    Raises an InputError that lists every fault.
    """
    inputs = read_inputs(
        listed(paths),
        isoforms=listed(isoforms),
        all_isoforms=all_isoforms,
        call_genes=call_genes,
        genetic_code=genetic_code,
        max_length=max_length,
    )
    genomes = inputs.genomes
    if not genomes:
        raise AllkinError("Name at least one proteome.")
    reports = [_describe(genome) for genome in genomes]
    copies = Counter(letters for genome in genomes for letters in genome.letters)
    ids = Counter(protein for genome in genomes for protein in genome.ids)
    return InputReport(
        reports,
        sum(report.proteins for report in reports),
        sum(report.residues for report in reports),
        len(copies),
        sum(count > 1 for count in ids.values()),
        estimate_run(copies, threads or default_threads(), keep_biased),
        inputs.skipped,
        inputs.warnings,
    )


def _describe(genome: Genome) -> GenomeReport:
    lengths = [len(letters) for letters in genome.letters]
    return GenomeReport(
        genome.name,
        genome.source,
        genome.organism,
        genome.checksum,
        len(lengths),
        sum(lengths),
        max(lengths),
        genome.notes.get(ODD_LETTERS, 0),
        genome.notes.get(GAPS, 0),
        sum(length < PairRule.min_span for length in lengths),
        genome.excluded,
    )
