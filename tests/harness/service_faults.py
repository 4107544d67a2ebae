"""Roles for the service's child processes that fail on purpose."""

import os
import signal
from contextlib import contextmanager

from allkin.service import roles


@contextmanager
def short_of_memory():
    with roles.checker() as answer:

        def dying(state, label, *rest):
            if label == "killed.faa":
                os.kill(os.getpid(), signal.SIGKILL)
            return bytes(1 << 60) if label == "large.faa" else answer(state, label, *rest)

        yield dying
