"""All homologous protein pairs among many genomes, and their families."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Each public name and the module that defines it. They are imported on first use, which keeps
# NumPy and Numba out of `allkin --help`. A name must differ from every module's in this package.
_EXPORTS = {
    "AllkinError": "allkin.align.errors",
    "InputError": "allkin.formats.faults",
    "run": "allkin.jobs",
    "remove": "allkin.jobs",
    "Results": "allkin.results",
    "status": "allkin.activity",
    "export": "allkin.exporting",
    "report": "allkin.reporting.page",
    "find_families": "allkin.family_jobs",
    "evaluate_families": "allkin.evaluation_jobs",
    "fragment_proteomes": "allkin.evaluation_jobs",
    "serve": "allkin.service.server",
    "explain": "allkin.explaining.lookup",
    "audit": "allkin.auditing.job",
    "check": "allkin.checking",
}

if TYPE_CHECKING:
    from allkin.activity import status as status
    from allkin.align.errors import AllkinError as AllkinError
    from allkin.auditing.job import audit as audit
    from allkin.checking import check as check
    from allkin.evaluation_jobs import evaluate_families as evaluate_families
    from allkin.evaluation_jobs import fragment_proteomes as fragment_proteomes
    from allkin.explaining.lookup import explain as explain
    from allkin.exporting import export as export
    from allkin.family_jobs import find_families as find_families
    from allkin.formats.faults import InputError as InputError
    from allkin.jobs import remove as remove
    from allkin.jobs import run as run
    from allkin.reporting.page import report as report
    from allkin.results import Results as Results
    from allkin.service.server import serve as serve

__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'allkin' has no attribute {name!r}")
    import_module("allkin.logs").configure_for_library()
    return getattr(import_module(_EXPORTS[name]), name)


def __dir__() -> list[str]:
    return __all__
