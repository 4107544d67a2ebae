"""`allkin audit`."""

from pathlib import Path
from typing import Any

import click

import allkin
from allkin.cli.options import json_option, project_argument, release_option
from allkin.cli.printing import print_record
from allkin.cli.worker_options import threads_option


@click.command()
@project_argument
@click.option(
    "--sample",
    type=click.IntRange(min=1),
    help="Distinct sequences to align against all.  [default: a few hundred]",
)
@click.option("--seed", type=click.IntRange(min=0), default=0, help="Chooses the sample.")
@release_option
@threads_option
@json_option
def audit(folder: Path, as_json: bool, **options: Any) -> None:
    """Measure recall on a sample of the project's own proteins.

    Each is aligned against all the others with no shortcut. The outcome is added to the report.
    """
    print_record(allkin.audit(folder, **options), as_json)
