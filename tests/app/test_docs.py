import re
from pathlib import Path

import click

from allkin.cli.main import COMMANDS, allkin

REFERENCE = (Path(__file__).parents[2] / "docs" / "reference.md").read_text("utf-8")


def test_the_reference_has_every_command_and_option_and_no_others():
    commands = [allkin.get_command(click.Context(allkin), name) for name in COMMANDS]
    assert [name for name in COMMANDS if f"| `{name} " not in REFERENCE] == []
    options = [
        {*parameter.opts, *parameter.secondary_opts}
        for command in commands
        for parameter in command.params
        if isinstance(parameter, click.Option) and not parameter.hidden
    ]
    documented = set(re.findall(r"--[a-z][a-z-]*", REFERENCE)) - {"--help"}
    assert [spellings for spellings in options if not spellings & documented] == []
    assert documented - set().union(*options) == set()
