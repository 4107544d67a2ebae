"""`allkin orthologs`, and the options about the species tree that other commands share."""

from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import click

from allkin.cli.options import memory_option, project_argument
from allkin.cli.worker_options import threads_option

Command = TypeVar("Command", bound=Callable[..., Any])


def tree_options(command: Command) -> Command:
    species_tree = click.option(
        "--species-tree",
        metavar="FILE",
        help="Use this Newick tree, whose leaves are named as the genomes are. The project "
        "remembers it until you give `auto`.  [default: inferred]",
    )
    outgroup = click.option(
        "--outgroup",
        metavar="GENOME",
        multiple=True,
        help="Root the species tree on the branch to this genome. Repeat it for a clade. The "
        "project remembers it until you give `auto`.",
    )
    return species_tree(outgroup(command))


@click.command()
@project_argument
@tree_options
@click.option(
    "--level",
    metavar="NODE",
    help="Write the orthogroups at this node of the species tree, or at the common ancestor of "
    "some genomes: A,B.  [default: the root]",
)
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    type=click.Path(path_type=Path, file_okay=False),
    help="Write the tables here, and leave the project as it is.",
)
@threads_option
@memory_option
def orthologs(folder: Path, **options: Any) -> None:
    """Find orthologs again, with another species tree or level.

    Nothing is aligned. Without --output, another tree or outgroup makes the project's next release,
    and the tables of a level go to DIR/exports.
    """
    from allkin.api.orthologs import find_orthologs

    click.echo(find_orthologs(folder, **options))
