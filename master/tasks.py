"""The calls that align, with what the master must know to check them and to resume."""

import hashlib
from typing import Any

import numpy as np
from numpy.typing import NDArray

from allkin.protocol.alignment import TaskOutcome
from allkin.protocol.calls import Call
from allkin.protocol.errors import ProtocolError


class AlignmentTask(Call):
    """Its `cost` is in cells."""

    sequences: NDArray[np.int32]  # those to name if it fails
    digest: bytes  # of the pairs that it stands for

    def check(self, result: Any) -> None:
        if not (
            isinstance(result, TaskOutcome)
            and isinstance(result.segment, bytes)
            and isinstance(result.hits, np.ndarray)
            and isinstance(result.work, dict)
            and all(isinstance(count, int) and count >= 0 for count in result.work.values())
        ):
            raise ProtocolError("A result is not that of an alignment.")


def digest_of(*arrays: NDArray[Any]) -> bytes:
    return b"".join(hashlib.sha256(array.tobytes()).digest() for array in arrays)
