"""The three methods, each as its stages."""

from collections.abc import Callable

from allkin.master.assignment import Assignment
from allkin.master.curation import found_curated_clusters
from allkin.master.executor import Executor
from allkin.master.exhaustive import search_everything
from allkin.master.pairing import Pairing
from allkin.master.progress import Progress
from allkin.master.stage import Stage
from allkin.store.project import Project


def _assign(stage: Stage) -> None:
    found_curated_clusters(stage)
    Assignment(stage).assign()


_STAGES: dict[str, Callable[[Stage], None]] = {
    "search": search_everything,
    "assign": _assign,
    "look_back": lambda stage: Assignment(stage).look_back(),
    "pair": lambda stage: Pairing(stage).inside_clusters(),
    "extend": lambda stage: Pairing(stage).through_homologs(),
}

_METHODS = {
    "fast": ("assign", "look_back", "pair", "extend"),
    "paper": ("assign", "pair"),
    # With no clusters, "pair" only aligns sequences with themselves.
    "exhaustive": ("search", "pair"),
}


def compute(
    project: Project, executor: Executor, memory: int, progress: Callable[[Progress], None]
) -> None:
    """Do the alignment work of the project's open change, from its last checkpoint on."""
    project.rewind()  # an earlier call may have failed between checkpoints
    for name in _METHODS[project.settings.method]:
        stage = Stage(name, project, executor, memory, progress)
        if not stage.finished:
            _STAGES[name](stage)
            stage.finish()
