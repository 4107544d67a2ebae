"""All homologous protein pairs among many genomes, and their families."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

# Each public name and the module that defines it. They are imported on first use, which keeps
# NumPy and Numba out of `allkin --help`. A name must differ from every module's in this package.
_EXPORTS = {
    "AllkinError": "allkin.core.errors",
    "InputError": "allkin.formats.faults",
    "run": "allkin.api.run",
    "remove": "allkin.api.run",
    "Results": "allkin.api.results",
    "status": "allkin.api.status",
    "export": "allkin.api.export",
    "report": "allkin.api.report",
    "find_families": "allkin.api.families",
    "evaluate_families": "allkin.api.evaluation",
    "fragment_proteomes": "allkin.api.evaluation",
    "serve": "allkin.service.server",
    "explain": "allkin.api.explain.lookup",
    "audit": "allkin.api.audit.job",
    "check": "allkin.api.check",
    "search": "allkin.api.search",
    "verify": "allkin.api.verify",
    "compact": "allkin.api.compact",
    "find_orthologs": "allkin.api.orthologs",
    "Orthogroups": "allkin.api.orthologs",
}

if TYPE_CHECKING:
    from allkin.api.audit.job import audit as audit
    from allkin.api.check import check as check
    from allkin.api.compact import compact as compact
    from allkin.api.evaluation import evaluate_families as evaluate_families
    from allkin.api.evaluation import fragment_proteomes as fragment_proteomes
    from allkin.api.explain.lookup import explain as explain
    from allkin.api.export import export as export
    from allkin.api.families import find_families as find_families
    from allkin.api.orthologs import Orthogroups as Orthogroups
    from allkin.api.orthologs import find_orthologs as find_orthologs
    from allkin.api.report import report as report
    from allkin.api.results import Results as Results
    from allkin.api.run import remove as remove
    from allkin.api.run import run as run
    from allkin.api.search import search as search
    from allkin.api.status import status as status
    from allkin.api.verify import verify as verify
    from allkin.core.errors import AllkinError as AllkinError
    from allkin.formats.faults import InputError as InputError
    from allkin.service.server import serve as serve

__all__ = list(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'allkin' has no attribute {name!r}")
    import_module("allkin.core.logs").configure_for_library()
    return getattr(import_module(_EXPORTS[name]), name)


def __dir__() -> list[str]:
    return __all__
