"""`allkin check`."""

from pathlib import Path
from typing import Any

import click

import allkin
from allkin.cli.input_options import input_options
from allkin.cli.options import json_option
from allkin.cli.printing import print_record
from allkin.cli.worker_options import threads_option


@click.command()
@input_options
@click.option(
    "--all-isoforms", is_flag=True, help="Keep every protein of a gene, and not only its longest."
)
@click.option(
    "--keep-biased",
    is_flag=True,
    help="Estimate a run that keeps the pairs that owe their score to composition.",
)
@threads_option
@json_option
def check(paths: tuple[Path, ...], as_json: bool, **options: Any) -> None:
    """Check genomes, and estimate what a run would need.

    PATHS are FASTA, GenBank, EMBL or GFF3 files, folders or archives of them, or sample sheets.
    Every fault is listed. Nothing is written.
    """
    if not paths:
        raise click.UsageError("Name at least one proteome, folder or sample sheet.")
    print_record(allkin.check(paths, **options), as_json)
