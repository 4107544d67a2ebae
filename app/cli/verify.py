"""`allkin verify`."""

from pathlib import Path
from typing import Any

import click

import allkin
from allkin.cli.options import json_option, memory_option, project_argument
from allkin.cli.printing import print_record
from allkin.cli.worker_options import threads_option
from allkin.core.errors import AllkinError


@click.command()
@project_argument
@click.option("--no-rebuild", is_flag=True, help="Only check, and write nothing.")
@threads_option
@memory_option
@json_option
def verify(folder: Path, no_rebuild: bool, as_json: bool, **options: Any) -> None:
    """Check every stored byte, and rebuild what can be derived.

    The exit status is 1 while damage remains.
    """
    outcome = allkin.verify(folder, rebuild=not no_rebuild, **options)
    print_record(outcome, as_json)
    if not outcome.whole:
        remedy = "Leave out --no-rebuild, or restore" if no_rebuild else "Restore"
        raise AllkinError(
            f"{folder} is damaged. {remedy} those files from a backup. If only an old release's "
            "manifest is lost, `allkin compact` can give that release up."
        )
