"""The options that a project fixes when it is created. Left out, they come from the project."""

from collections.abc import Callable

import click


def _option(*flags: str, usual: object, help: str, **more: object) -> Callable:
    return click.option(*flags, default=None, help=f"{help}  [default: {usual}]", **more)  # type: ignore[arg-type]


_OPTIONS = (
    _option(
        "--method",
        type=click.Choice(["fast", "paper", "exhaustive"]),
        usual="fast",
        help="Seeded clustering; Wittwer et al.'s algorithm exactly; or all pairs.",
    ),
    _option(
        "--representatives",
        type=click.IntRange(min=1),
        metavar="N",
        usual=1,
        help="Representatives per cluster, for --method paper.",
    ),
    _option(
        "--coverage/--no-coverage",
        usual="coverage",
        help="Found a cluster for a sequence that its hits leave partly uncovered.",
    ),
    _option(
        "--tolerance",
        type=click.IntRange(min=0),
        metavar="N",
        usual="the method's",
        help="This many uncovered residues found a cluster.",
    ),
    _option(
        "--covering-score",
        type=click.FloatRange(min=0),
        metavar="SCORE",
        usual="the method's",
        help="A weaker hit gives membership but covers nothing.",
    ),
    _option(
        "--batch-residues",
        type=click.IntRange(min=1),
        metavar="N",
        usual="the method's",
        help="Residues assigned to clusters at a time.",
    ),
    _option(
        "--first-pass-score",
        type=click.FloatRange(min=1),
        metavar="SCORE",
        usual="135.75, or 0.75 x a lower --min-score",
        help="Refine the pairs that reach this score at PAM 224.",
    ),
    _option(
        "--min-score",
        type=click.FloatRange(min=2),
        metavar="SCORE",
        usual=181,
        help="Keep the pairs that reach this score when refined.",
    ),
    _option(
        "--min-span",
        type=click.IntRange(min=0),
        metavar="N",
        usual=30,
        help="Residues that a pair must span in both proteins.",
    ),
    _option(
        "--min-span-fraction",
        type=click.FloatRange(0, 1),
        metavar="SHARE",
        usual=0.3,
        help="Likewise, as a share of the shorter protein.",
    ),
    click.option(
        "--keep-biased",
        is_flag=True,
        default=None,
        help="Also keep pairs that owe their score to composition, as OMA does.",
    ),
    click.option(
        "--all-isoforms",
        is_flag=True,
        default=None,
        help="Keep every protein of a gene, and not only its longest.",
    ),
)


def settings_options(command: Callable[..., None]) -> Callable[..., None]:
    for option in reversed(_OPTIONS):
        command = option(command)
    return command
