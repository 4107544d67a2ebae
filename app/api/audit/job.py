"""An audit from start to end."""

from functools import partial

import numpy as np
import structlog

from allkin.api.audit.sampling import draw_sample, estimate_recall
from allkin.api.audit.search import ExactSearch
from allkin.api.report import report
from allkin.core.allocation import default_threads
from allkin.core.arguments import AnyPath
from allkin.core.errors import AllkinError
from allkin.pipeline.monitor import Monitor
from allkin.reporting.summary import written_files
from allkin.store.audits import Audit, MissedPair
from allkin.store.layout import REPORT
from allkin.store.protein_pairs import Pairs, count_protein_pairs, protein_pair_counts
from allkin.store.release import Release

log = structlog.get_logger()


def audit(
    folder: AnyPath,
    *,
    sample: int | None = None,
    seed: int = 0,
    release: int | None = None,
    threads: int | None = None,
) -> Audit:
    """Align a random sample of a project's proteins against all, and estimate its recall.

    `sample` is a number of distinct sequences. The outcome is kept in DIR/audits and added to the
    report. The project's pairs do not change.
    """
    source = Release.open(folder, release)
    if not source.genomes:
        raise AllkinError(f"{folder} has no genomes to audit.")
    if (sample is not None and sample < 1) or seed < 0:
        raise AllkinError("The sample must be 1 or more, and the seed 0 or more.")
    drawn = draw_sample(source.lengths, source.copy_counts, seed, sample)
    with Monitor(None) as monitor:
        search = ExactSearch(source, threads or default_threads())
        known = search.known(drawn.sequences)
        missed = search.missed(drawn.sequences, partial(monitor.report, "audit"))
        recalls = estimate_recall(
            drawn,
            count_protein_pairs(source)["pairs"],
            missed,
            partial(search.missed, progress=partial(monitor.report, "follow_up")),
        )
    outcome = Audit(
        source.number,
        seed,
        len(drawn.sequences),
        int(np.count_nonzero(source.copy_counts)),
        search.cells,
        len(known) + len(missed),
        *recalls,
        _named(source, missed),
    )
    try:
        outcome.save(source)
        if written_files(source):
            report(folder, source.layout.results / REPORT, release=source.number)
    except OSError as error:
        log.warning(f"The audit is not saved in the project: {error}")
    return outcome


def _named(release: Release, missed: Pairs) -> list[MissedPair]:
    def name(sequence: int, copy: int) -> tuple[str, str]:
        protein = int(release.copies(sequence)[copy])
        return release.genome_of(protein).name, release.protein_names([protein])[0]

    missed = missed.take(np.lexsort((missed["second"], missed["first"], -missed["score"])))
    return [
        MissedPair(
            *name(pair["first"], 0),
            *name(pair["second"], int(pair["first"] == pair["second"])),
            float(pair["score"]),
            float(pair["distance"]),
            bool(pair["biased"]),
            int(count),
        )
        for pair, count in zip(
            missed, protein_pair_counts(release.copy_counts, missed), strict=True
        )
    ]
