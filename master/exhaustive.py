"""The search of every new sequence against every other."""

from collections.abc import Iterator

import numpy as np

from allkin.master.stage import Stage
from allkin.master.tiles import Searches, SearchTask, tile_side
from allkin.protocol.alignment import Wanted


def search_everything(stage: Stage) -> None:
    ids, alive = stage.sequences.value.ids, np.flatnonzero(stage.project.draft.copy_counts)
    searches = Searches(stage.runner, stage.sequences, ids, ids, 0, Wanted())
    old, new = np.split(alive, [alive.searchsorted(stage.project.first_new_sequence)])
    old_size, new_size = (float(searches.lengths[some].sum()) for some in (old, new))
    cells = new_size * (old_size + new_size / 2)
    side = stage.notes.setdefault("side", tile_side(cells, stage.runner, exact=True))

    def plan() -> Iterator[SearchTask]:
        spans = searches.spans(new, side)
        yield from searches.across(spans, searches.shards(old, side))
        yield from searches.within(spans)

    stage.run_resumably(plan)
