"""A task that no worker could do."""

import numpy as np
from numpy.typing import NDArray

from allkin.core.errors import AllkinError
from allkin.protocol.calls import Call


class TaskFailedError(AllkinError):
    """A task that failed, or killed its worker, at every attempt."""

    def __init__(self, call: Call, outcome: str) -> None:
        super().__init__(f"A task {outcome}.")
        self.call = call
        # Those that it was to align, if any: the longest first.
        self.sequences: NDArray[np.int32] = np.empty(0, np.int32)
