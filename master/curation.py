"""The user's clusters, from which a project starts."""

import numpy as np
from numpy.typing import NDArray

from allkin.master.stage import Stage
from allkin.store.project import Project
from allkin.store.tables import MEMBER, WHOLE

EVERY_COPY = -1  # the protein of a MEMBER row that stands for a sequence


def curated_thresholds(project: Project) -> NDArray[np.float64]:
    """For each curated cluster, the score and the share of a representative that a hit needs."""
    clusters = project.draft.curation
    rows = [(cluster.min_score or 0, cluster.min_coverage or 0) for cluster in clusters]
    return np.array(rows, np.float64).reshape(-1, 2)


def found_curated_clusters(stage: Stage) -> None:
    """Store their members, if the project has no clusters yet."""
    project, draft = stage.project, stage.project.draft
    if draft.member_count:
        return
    rows: dict[tuple[int, int, int], bool] = {}
    for number, cluster in enumerate(project.draft.curation):
        for represents, group in ((True, cluster.representatives), (False, cluster.members)):
            for name in group:
                protein = draft.find_protein(*name)
                sequence = int(draft.protein_table["sequence"][protein])
                entrant = protein if project.settings.method == "paper" else EVERY_COPY
                rows.setdefault((number, sequence, entrant), represents)
    if rows:
        project.add_members(np.array([(*row, flag, *WHOLE) for row, flag in rows.items()], MEMBER))
        stage.checkpoint()
