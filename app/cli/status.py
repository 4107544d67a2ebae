"""`allkin status`."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import click

import allkin
from allkin.cli.options import json_option, project_argument
from allkin.core.wording import counted, duration
from allkin.pipeline.progress import describe_progress

_NAMES_SHOWN = 5


@click.command()
@project_argument
@json_option
def status(folder: Path, as_json: bool) -> None:
    """Show a project's progress, also while it runs."""
    facts = allkin.status(folder)
    if as_json:
        click.echo(json.dumps(facts, indent=2))
        return
    for label, text in _lines(facts, folder):
        click.echo(f"{label:<12} {text}")


def _lines(facts: dict[str, Any], folder: Path) -> Iterator[tuple[str, str]]:
    remark = {
        "running": f" ({facts['process']})",
        "idle": f" ({facts['process']})",
        "interrupted": f"; `allkin run -o {folder}` resumes it",
    }
    yield "State", facts["state"] + remark.get(facts["state"], "")
    yield "Method", facts["method"]
    if release := facts["release"]:
        genomes = counted(release["genomes"], "genome")
        yield "Release", f"{release['number']} of {release['created']}, with {genomes}"
    for label, key in (("Adding", "added"), ("Removing", "removed")):
        if names := facts["change"] and facts["change"][key]:
            more = f" and {len(names) - _NAMES_SHOWN} more" if len(names) > _NAMES_SHOWN else ""
            yield label, ", ".join(names[:_NAMES_SHOWN]) + more
    if facts["stage"]:
        yield "Stage", f"{facts['stage']} {describe_progress(facts)}"
    for worker in facts["workers"]:
        threads = counted(worker["threads"], "thread")
        tasks = f"{counted(worker['tasks'], 'task')} in hand, {worker['done']:,} done"
        yield "Worker", f"{worker['name']}: {threads}, {tasks}"
    if task := facts["oldest_task"]:
        age = duration(task["seconds"])
        yield "Oldest task", f"{task['kind']} on {task['worker']}, for {age}"
