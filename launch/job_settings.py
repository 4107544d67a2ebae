"""From `--job-option` to dask-jobqueue's settings, in the form that each batch system takes."""

import math
import re
from collections.abc import Mapping
from typing import Any

import dask.config
import dask_jobqueue  # noqa: F401  (importing it loads the default settings)
from dask.utils import parse_bytes

from allkin.core.errors import AllkinError

_DEFAULTS = {"cores": 8, "memory": "8GiB"}
_OWN_KEYS = {"sge": {"parallel-environment": "smp"}}
# These lists have no default from which to tell that they are lists.
_FORMER_LISTS = ("extra", "env-extra", "job-extra", "header-skip")
_NAMES = ("name", "queue", "account", "project")  # text, even if they look like numbers
_WALLTIME = re.compile(r"(?:(\d+)-)?(\d+):(\d\d):(\d\d)")


def job_settings(kind: str, options: Mapping[str, object]) -> dict[str, Any]:
    """The user's options, over their Dask configuration, over allkin's defaults."""
    known = _OWN_KEYS.get(kind, {}) | dask.config.get(f"jobqueue.{kind}")
    settings = known | {key: value for key, value in _DEFAULTS.items() if known[key] is None}
    if known["name"] == "dask-worker":
        settings["name"] = "allkin"
    for given, value in options.items():
        if (key := given.replace("_", "-")) not in known:
            raise AllkinError(f"--job-option {given} is unknown. {kind} has: {', '.join(known)}.")
        values = value if isinstance(value, list | tuple) else [value]
        if isinstance(known[key], list) or key in _FORMER_LISTS:
            settings[key] = [item for each in values for item in _as_list(each)]
        elif isinstance(last := values[-1], str) and key not in _NAMES:
            settings[key] = dask.config.interpret_value(last)
        else:
            settings[key] = last
    settings["walltime"] = _walltime(kind, settings["walltime"])
    try:
        settings["memory"], settings["cores"] = (
            parse_bytes(settings["memory"]),
            int(settings["cores"]),
        )
    except (ValueError, TypeError, AttributeError) as error:
        raise AllkinError(f"Cannot set up the {kind} jobs: {error}") from error
    if settings["cores"] < 1:
        raise AllkinError("--job-option cores must be at least 1.")
    if kind == "sge":
        settings["job-extra-directives"] = [
            *_sge_requests(settings),
            *settings["job-extra-directives"],
        ]
    return settings


def _as_list(value: object) -> list[Any]:
    """One item, unless it is written as a list."""
    items = dask.config.interpret_value(value) if isinstance(value, str) else value
    return items if isinstance(items, list) else [value]


def _walltime(kind: str, walltime: object) -> object:
    """[D-]HH:MM:SS serves everywhere. Other forms are left to the batch system."""
    match = _WALLTIME.fullmatch(str(walltime))
    if not match or kind == "slurm":
        return walltime
    days, hours, minutes, seconds = (int(number or 0) for number in match.groups())
    if kind == "lsf":
        return "{:02}:{:02}".format(*divmod((24 * days + hours) * 60 + minutes + (seconds > 0), 60))
    return f"{24 * days + hours:02}:{minutes:02}:{seconds:02}"


def _sge_requests(settings: dict[str, Any]) -> list[str]:
    """dask-jobqueue asks Grid Engine for neither cores nor memory. The user's own requests win."""
    asked = " ".join([*settings["job-extra-directives"], settings["resource-spec"] or ""])
    requests = []
    if settings["cores"] > 1 and "-pe" not in asked.split():
        requests.append(f"-pe {settings['parallel-environment']} {settings['cores']}")
    if not re.search(r"(mem\w*|rss|data)=", asked):
        each = math.ceil(settings["memory"] / settings["cores"] / 2**20)  # for each slot
        requests.append(f"-l h_vmem={each}M,mem_free={each}M")
    return requests
