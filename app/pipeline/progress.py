"""A writer's progress, as status.json holds it. This module imports nothing heavy."""

from typing import Any

from allkin.core.wording import duration

IDLE: dict[str, Any] = {
    "stage": None,
    "done": None,
    "total": None,
    "rate": None,
    "seconds_left": None,
    "workers": [],
    "oldest_task": None,
}


def describe_progress(facts: dict[str, Any]) -> str:
    words = []
    if facts["total"]:
        words.append(f"{facts['done'] / facts['total']:.0%}")
    if facts["rate"]:
        words.append(f"{facts['rate'] / 1e9:,.1f} billion cells/s")
    if facts["seconds_left"]:
        words.append(f"{duration(facts['seconds_left'])} left")
    return ", ".join(words)
