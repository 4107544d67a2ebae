"""The three methods, each as its stages."""

from collections.abc import Callable

from allkin.master.assignment import Assignment
from allkin.master.curation import found_curated_clusters
from allkin.master.exhaustive import search_everything
from allkin.master.forecast import Progress
from allkin.master.merging import Merging
from allkin.master.pairing import Pairing
from allkin.master.stage import Stage
from allkin.protocol.calls import Shared
from allkin.protocol.runner import Runner
from allkin.store.project import Project

_METHODS = {
    "fast": ("assign", "look_back", "pair", "extend"),
    "paper": ("assign", "pair"),
    # With no clusters, "pair" only aligns sequences with themselves.
    "exhaustive": ("search", "pair"),
}


def compute(
    project: Project, runner: Runner, memory: int, progress: Callable[[Progress], None]
) -> None:
    """Do the alignment work of the project's open change, from its last checkpoint on."""
    project.rewind()  # an earlier call may have failed between checkpoints
    pairing: Pairing | None = None

    def assign(stage: Stage) -> None:
        found_curated_clusters(stage)
        Assignment(stage).assign()

    def paired(stage: Stage) -> Pairing:
        """One for both stages, so that the workers are sent the clusters once."""
        nonlocal pairing
        pairing = pairing or Pairing(stage)
        return pairing

    work: dict[str, Callable[[Stage], None]] = {
        "search": search_everything,
        "assign": assign,
        "look_back": lambda stage: Assignment(stage).look_back(),
        "pair": lambda stage: paired(stage).inside_clusters(stage),
        "extend": lambda stage: paired(stage).through_homologs(stage),
    }
    sequences = Shared(project.sequences())
    with Merging(project, runner) as merging:
        for name in _METHODS[project.settings.method]:
            Stage(name, project, runner, sequences, merging, memory, progress).perform(work[name])
