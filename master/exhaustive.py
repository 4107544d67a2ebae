"""The search of every new sequence against every other."""

from collections.abc import Iterator
from functools import partial

import numpy as np

from allkin.master import tiles
from allkin.master.stage import Stage
from allkin.protocol.tasks import SearchTask


def search_everything(stage: Stage) -> None:
    project = stage.project
    sequences, alive = project.sequences(), np.unique(project.proteins()["sequence"])
    old, new = np.split(alive, [alive.searchsorted(project.first_new_sequence)])
    old_size, new_size = (float(sequences.lengths[ids].sum()) for ids in (old, new))
    cells = new_size * (old_size + new_size / 2)
    side = stage.notes.setdefault(
        "side", tiles.tile_side(cells, stage.executor, stage.memory, True)
    )
    stage.expect(cells)

    def plan() -> Iterator[partial[SearchTask]]:
        shards = list(tiles.blocks_of(sequences, old))
        for batch in tiles.blocks_of(sequences, new):
            stage.executor.publish(batch)
            yield from tiles.across(batch, shards, side)
            yield from tiles.within(batch, side)
            shards.append(batch)

    for pairs in stage.run_resumably(plan()):
        project.add_pairs(pairs)
