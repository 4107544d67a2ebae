"""What a project is doing, as any process on any host can tell from its folder."""

from os import PathLike
from pathlib import Path
from typing import Any

from allkin.pipeline.progress import IDLE
from allkin.store import history, lock
from allkin.store.layout import Layout
from allkin.store.manifest import Manifest


def status(folder: str | PathLike[str]) -> dict[str, Any]:
    """A project's state, newest release, open change, progress and workers.

    The state is "running", "idle" (a service with no work), "interrupted", "finished" or "empty".
    `done`, `total` and `rate` (a second) are in cells of the alignment matrix, and refer to the
    current stage. `seconds_left` refers to the whole run.
    """
    layout = Layout(Path(folder))
    method = layout.stored_options()["method"]
    change, newest = history.open_change(layout), history.newest_manifest(layout)
    written = lock.read_status(layout.status)
    alive = lock.is_held(layout.lock) or lock.is_distant_writer(written)
    if alive:
        state = (
            "idle" if written and not written.get("stage") and not written["ended"] else "running"
        )
    elif change or (newest and newest.pending) or written.get("stage"):
        state = "interrupted"
    else:
        state = "finished" if newest else "empty"
    progress = {key: written.get(key, value) for key, value in IDLE.items()}
    return {
        "state": state,
        "process": lock.describe_writer(written) if alive and written else None,
        "method": method,
        "release": describe_release(newest) if newest else None,
        "change": {"added": change.added, "removed": change.removed} if change else None,
        **(
            progress if alive else IDLE | {key: progress[key] for key in ("stage", "done", "total")}
        ),
    }


def describe_release(manifest: Manifest) -> dict[str, Any]:
    return {
        "number": manifest.number,
        "created": manifest.created,
        "genomes": len(manifest.genomes),
        "added": manifest.added,
        "removed": manifest.removed,
    }
