"""`allkin families`, `allkin evaluate` and `allkin fragment`."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import click

from allkin.cli.options import memory_option
from allkin.cli.worker_options import threads_option
from allkin.core.errors import AllkinError
from allkin.families.settings import EVALUATED_INFLATIONS, MAX_E_VALUE, WEIGHTS, FamilySettings

MOST_INFLATIONS = 100

_FILE = click.Path(path_type=Path, dir_okay=False)
_FOLDER = click.Path(path_type=Path, file_okay=False)


def _inflations(
    context: click.Context, option: click.Parameter, texts: tuple[str, ...]
) -> list[float]:
    values: list[float] = []
    for text in (part for whole in texts for part in whole.split(",")):
        try:
            match [float(number) for number in text.split(":")]:
                case [value]:
                    values.append(value)
                case [first, last, step] if step > 0 and first <= last:
                    count = int(min((last - first) / step + 1e-6, MOST_INFLATIONS)) + 1
                    values += [round(first + k * step, 6) for k in range(count)]
                case _:
                    raise ValueError(text)
        except ValueError:
            raise click.BadParameter(f"{text!r} is not a number or FIRST:LAST:STEP.") from None
    if len(values) > MOST_INFLATIONS:
        raise click.BadParameter(f"Give at most {MOST_INFLATIONS} values.")
    try:
        return [FamilySettings(inflation=value).inflation for value in values]
    except AllkinError as error:
        raise click.BadParameter(str(error)) from error


def _inflation_option(default: str) -> Callable[[Any], Any]:
    return click.option(
        "-I",
        "--inflation",
        multiple=True,
        callback=_inflations,
        metavar="X",
        help="Higher gives smaller families. Takes lists and ranges: 1.5,2,3 or 1.1:6:0.1.  "
        f"[default: {default}]",
    )


def _source_options(command: Callable[..., None]) -> Callable[..., None]:
    options = (
        click.argument("project", metavar="[DIR]", required=False, type=_FOLDER),
        click.option(
            "--hits",
            multiple=True,
            type=_FILE,
            help="Use a BLAST, DIAMOND or MMseqs2 table, not a project. May be repeated.",
        ),
        click.option(
            "--proteomes",
            multiple=True,
            type=click.Path(path_type=Path),
            help="What was searched. Without them, an id up to its first | is the genome.",
        ),
        click.option(
            "--max-e-value",
            type=click.FloatRange(min=0),
            metavar="E",
            help=f"Leave out weaker hits of a table.  [default: {MAX_E_VALUE}]",
        ),
        click.option(
            "--normalise/--no-normalise",
            default=None,
            help="Give every pair of genomes the same mean weight.  [default: no]",
        ),
        click.option(
            "--biased/--no-biased",
            default=None,
            help="Use pairs that owe their score to composition.  [default: no]",
        ),
        threads_option,
        memory_option,
    )
    for option in reversed(options):
        option(command)
    return command


def _check_source(options: dict[str, Any]) -> None:
    if bool(options["project"]) == bool(options["hits"]):
        raise click.UsageError("Give either DIR or --hits.")


@click.command()
@click.option(
    "-o",
    "--output",
    metavar="OUT",
    type=_FOLDER,
    help="Write the tables here, and leave the project as it is.",
)
@click.option(
    "--weight",
    type=click.Choice(WEIGHTS),
    help=f"The weight of an edge.  [default: {FamilySettings.weight}]",
)
@_inflation_option(f"{FamilySettings.inflation:g}")
@click.option(
    "--missing",
    type=click.IntRange(min=0),
    metavar="N",
    help=f"Genomes that a single-copy family may lack.  [default: {FamilySettings.missing}]",
)
@click.option("--abc", type=_FILE, help="Also write the graph, in mcl's abc format.")
@click.option("--fasta", type=_FOLDER, help="Also write each family's proteins to this new folder.")
@_source_options
def families(**options: Any) -> None:
    """Find families again with other settings, or from another tool's hits.

    Nothing is aligned. With one inflation and no --output, the families become the next release of
    the project in DIR, which keeps the settings as its defaults. Several inflations go to
    OUT/inflation-X, where OUT is DIR/families by default.
    """
    _check_source(options)
    if options["hits"] and not options["output"]:
        raise click.UsageError("--hits needs --output.")
    from allkin.api.families import find_families

    for grouping in find_families(**options):
        click.echo(grouping)


@click.command()
@click.option(
    "--curated",
    required=True,
    type=_FILE,
    help="The true families: a table with the columns family, genome and protein.",
)
@click.option("-o", "--output", metavar="OUT", type=_FOLDER, help="Write tables and plots here.")
@click.option(
    "--weight", multiple=True, type=click.Choice(WEIGHTS), help="May be repeated.  [default: all]"
)
@_inflation_option(",".join(f"{value:g}" for value in EVALUATED_INFLATIONS))
@_source_options
def evaluate(**options: Any) -> None:
    """Score weights and inflations against curated families.

    The baseline is the graph's connected components. The project in DIR stays as it is.
    """
    _check_source(options)
    from allkin.api.evaluation import evaluate_families

    scores = evaluate_families(**options)
    click.echo(f"{'weight':<12}{'inflation':>9}{'exact':>16}{'pair F-score':>14}")
    for score in scores:
        exact = f"{score.exact} of {score.families}"
        click.echo(f"{score.weight:<12}{score.inflation or '':>9}{exact:>16}{score.f_score:>14.3f}")


@click.command()
@click.argument("paths", nargs=-1, required=True, type=click.Path(path_type=Path))
@click.option("-o", "--output", metavar="OUT", required=True, type=_FOLDER, help="A new folder.")
@click.option(
    "--scheme",
    required=True,
    metavar="DIGITS",
    help="Pieces per protein: one digit for each genome, in order of name.",
)
@click.option("--curated", type=_FILE, help="The true families, which the pieces inherit.")
@click.option("--even/--random", help="Where the cuts fall.")
@click.option(
    "--shuffled/--ordered", help="Deal the digits out again within each family, or keep them."
)
@click.option("--seed", type=click.IntRange(min=0), default=42, metavar="N", help="For the draws.")
def fragment(**options: Any) -> None:
    """Cut proteins into pieces, as a poor assembly does, to test families on them.

    Writes OUT/proteomes for `allkin run` and, with --curated, OUT/families.tsv for
    `allkin evaluate`.
    """
    from allkin.api.evaluation import fragment_proteomes

    fragment_proteomes(**options)
    click.echo(f"The fragments are in {options['output'] / 'proteomes'}")
