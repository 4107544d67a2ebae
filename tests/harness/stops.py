"""What a kill at any moment of a job would leave on disk."""

import os
import shutil
import threading
from pathlib import Path
from unittest.mock import patch


def linked_copy(project, target):
    """As `cp -al` makes it, but for what other threads write."""
    changing = shutil.ignore_patterns("status.json", ".allkin-draft-*", "scratch")
    shutil.copytree(project, target, copy_function=os.link, ignore=changing)
    return target


def states_during(job, project, folder, wanted=lambda path: True):
    """Run the job, and copy the project after each rename into it and each deletion from it."""
    states = []

    def watched(operation):
        def call(path, *arguments, **options):
            operation(path, *arguments, **options)
            changed = Path(arguments[0] if arguments else path)
            own = changed.is_relative_to(project) and changed.name != "status.json"
            if own and threading.current_thread() is threading.main_thread() and wanted(changed):
                states.append(linked_copy(project, folder / f"stop-{len(states)}"))

        return call

    with (
        patch.object(Path, "replace", watched(Path.replace)),
        patch.object(Path, "unlink", watched(Path.unlink)),
    ):
        job()
    return states


def stored_files(project):
    """Their names hold the digests of their bytes."""
    return sorted(str(path.relative_to(project)) for path in (project / "store").rglob("*"))
