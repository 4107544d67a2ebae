"""Stored pairs on their way to workers, who unpack them."""

from collections.abc import Iterable, Iterator

from allkin.protocol.calls import Call, Shared, task_function
from allkin.protocol.runner import Runner
from allkin.store.pairs import StoredPairs
from allkin.store.segments import Columns

TASK_BYTES = 32 << 20

# A task's argument, which it sees as a list of pieces for `read_segment`, and their size.
Pieces = tuple[list[bytes] | Shared, int]


def as_one_block(pairs: StoredPairs, runner: Runner) -> Shared | None:
    """All pieces with all columns, if the workers are remote and have room for them.

    The runner keeps the block, so it leaves the master once however many stages read it.
    """
    if not runner.remote or pairs.size > min(runner.memory // 4, runner.room_to_keep):
        return None
    if pairs.key not in runner.kept:
        runner.kept[pairs.key] = Shared(list(pairs.packed()))
    return runner.kept[pairs.key]


def tasks_of(
    pairs: StoredPairs, columns: Columns, runner: Runner, size: int = TASK_BYTES
) -> Iterator[Pieces]:
    if not (block := as_one_block(pairs, runner)):
        yield from in_tasks(pairs.packed(columns), size)
        return
    start = 0
    for pieces, cost in in_tasks(block.value, size):
        yield Shared(Call(some_pieces, block, start, start := start + len(pieces))), cost


@task_function
def some_pieces(pieces: list[bytes], start: int, stop: int) -> list[bytes]:
    return pieces[start:stop]


def in_tasks(packed: Iterable[bytes], size: int = TASK_BYTES) -> Iterator[tuple[list[bytes], int]]:
    pieces, total = [], 0
    for piece in packed:
        pieces.append(piece)
        if (total := total + len(piece)) > size:
            yield pieces, total
            pieces, total = [], 0
    if pieces:
        yield pieces, total
