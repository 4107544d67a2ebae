"""`allkin run` and `allkin remove`."""

from pathlib import Path
from typing import Any

import click

import allkin
from allkin.cli.input_options import input_options
from allkin.cli.options import memory_option, project_argument
from allkin.cli.orthologs import tree_options
from allkin.cli.settings_options import settings_options
from allkin.cli.worker_options import with_worker_options
from allkin.launch.options import WorkerOptions

skip_option = click.option(
    "--skip",
    multiple=True,
    type=click.Choice(["families", "orthologs"]),
    help="End without this step and those that need it. A later `allkin run` does them.",
)


@click.command()
@input_options
@click.option(
    "-o",
    "--output",
    metavar="DIR",
    required=True,
    type=click.Path(path_type=Path, file_okay=False),
    help="The project folder. Results go to DIR/results.",
)
@click.option("--replace", is_flag=True, help="Replace known genomes whose content has changed.")
@click.option(
    "--clusters",
    metavar="FILE",
    type=click.Path(path_type=Path),
    help="Start a new project from these clusters and representatives.",
)
@tree_options
@skip_option
@with_worker_options
@memory_option
@settings_options
def run(
    paths: tuple[Path, ...], output: Path, worker_options: WorkerOptions, **options: Any
) -> None:
    """Find the pairs, families and orthologs of some proteomes.

    PATHS are FASTA files, folders of them or sample sheets. The command creates the project in DIR,
    resumes it after an interruption, or adds the genomes that it lacks. The options from --method
    to --all-isoforms are fixed when a project is created, and need not be repeated.
    """
    click.echo(allkin.run(paths, output, **vars(worker_options), **options))


@click.command()
@project_argument
@click.argument("genomes", metavar="GENOME...", nargs=-1, required=True)
@skip_option
@with_worker_options
@memory_option
def remove(
    folder: Path, genomes: tuple[str, ...], worker_options: WorkerOptions, **options: Any
) -> None:
    """Take genomes out of a project.

    Every other protein keeps its pairs. Earlier releases hold the genomes until
    `allkin compact` gives them up.
    """
    click.echo(allkin.remove(folder, genomes, **vars(worker_options), **options))
