"""NCBI's assemblies: the report of a Datasets package, and the twins of GenBank and RefSeq."""

import json
from collections import defaultdict
from collections.abc import Mapping
from functools import lru_cache
from typing import Any, TypeVar

from allkin.formats.faults import CutShort, Fault
from allkin.formats.inputs.files import File
from allkin.formats.inputs.layouts import ASSEMBLY_ACCESSION


@lru_cache(maxsize=1)
def read_organisms(report: File) -> dict[str, str]:
    """The organism of each assembly in `assembly_data_report.jsonl`, with its strain."""
    organisms = {}
    for line, text in enumerate("".join(report.blocks()).split("\n"), 1):
        try:
            if text.strip():
                accession, organism = _read_entry(json.loads(text))
                organisms[accession] = organism
        except (ValueError, AttributeError, RecursionError) as error:
            fault = Fault(report.label, "the report is damaged", "Download it again", line)
            raise CutShort([fault]) from error
    organisms.pop("", None)
    return organisms


def organism_of(name: str, report: File | None) -> str:
    accession = ASSEMBLY_ACCESSION.match(name)
    return read_organisms(report).get(accession[0], "") if report and accession else ""


def _read_entry(entry: dict[str, Any]) -> tuple[str, str]:
    """Version 1 of the report had the organism at the top, and the accession further down."""
    accession = entry.get("accession") or entry.get("assemblyInfo", {}).get("assemblyAccession", "")
    organism = entry.get("organism", entry)
    name = organism.get("organismName") or organism.get("organism_name", "")
    strain = organism.get("infraspecificNames", organism).get("strain", "")
    return accession.strip(), with_strain(name, strain)


def with_strain(organism: str, strain: str) -> str:
    words, more = organism.split(), strain.split()
    return " ".join(words if not words or "".join(more) in "".join(words) else words + more)


def assembly_number(name: str) -> str:
    """What the names of an assembly in GenBank and in RefSeq share, or nothing."""
    found = ASSEMBLY_ACCESSION.match(name)
    return found[2] if found else ""


Key = TypeVar("Key")


def twins(names: Mapping[Key, str], annotated: Mapping[Key, bool]) -> dict[Key, str]:
    """The assemblies to leave out, and why. RefSeq's is kept, unless only GenBank's has genes."""
    sides: dict[str, tuple[list[Key], list[Key]]] = defaultdict(lambda: ([], []))
    for key, name in names.items():
        if number := assembly_number(name):
            sides[number][name.startswith("GCF")].append(key)
    reasons: dict[Key, str] = {}
    for genbank, refseq in sides.values():
        if not (genbank and refseq):
            continue
        if any(map(annotated.get, genbank)) and not any(map(annotated.get, refseq)):
            reasons |= dict.fromkeys(refseq, "it has no proteins, and its GenBank twin (GCA) has")
        else:
            reasons |= dict.fromkeys(genbank, "its RefSeq twin (GCF) is the same assembly")
    return reasons
