import re
from pathlib import Path

import click

from allkin.cli.main import COMMANDS, allkin
from allkin.reporting.summary import RESULT_FILES

ROOT = Path(__file__).parents[2]
REFERENCE = (ROOT / "docs" / "reference.md").read_text("utf-8")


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


def test_the_reference_has_every_result_file():
    assert [name for name in RESULT_FILES if f"`{name}`" not in REFERENCE] == []


def test_links_between_pages_lead_somewhere():
    def anchors(page):
        titles = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
        return {re.sub(r"[^\w -]", "", title).lower().replace(" ", "-") for title in titles}

    broken = []
    for page in (*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")):
        for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", page.read_text("utf-8")):
            target = page.parent / file if file else page
            if not target.exists() or (anchor and anchor not in anchors(target)):
                broken.append(f"{page.name}: {file}#{anchor}")
    assert broken == []
