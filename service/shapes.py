"""The JSON of the service's answers, for its OpenAPI description."""

from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from allkin.formats.faults import Fault

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    release: int = Field(description="Pass it with later pages to read one unchanging list.")
    total: int
    offset: int
    items: list[Item]


class Refusal(BaseModel):
    detail: str
    faults: list[Fault] = []


class Health(BaseModel):
    status: Literal["ok", "failing"]


class ReleaseEntry(BaseModel):
    number: int
    created: str
    genomes: int
    added: list[str]
    removed: list[str]


class Status(BaseModel):
    state: str
    process: str | None
    method: str
    release: ReleaseEntry | None
    change: dict[str, list[str]] | None
    stage: str | None
    done: float | None = Field(description="Cells of the current stage.")
    total: float | None
    rate: float | None = Field(description="Cells a second.")
    seconds_left: float | None = Field(description="Of the current stage.")
    workers: list[dict[str, Any]]
    oldest_task: dict[str, Any] | None
    jobs: dict[str, int]
    problems: list[str] = Field(description="What is failing now, and is being retried.")


class Genome(BaseModel):
    name: str
    proteins: int
    residues: int
    excluded: int
    notes: dict[str, int]
    source: str
    checksum: str


class Protein(BaseModel):
    genome: str
    protein: str
    length: int
    family: str


class WholeProtein(Protein):
    description: str
    sequence: str


class Hit(BaseModel):
    """A row of pairs.tsv.gz. Side 1 is the protein or sequence that was asked about."""

    genome2: str
    protein2: str
    length2: int
    family2: str
    score: float
    distance: float
    variance: float
    identity: float
    start1: int
    end1: int
    start2: int
    end2: int
    biased: bool


class Hits(Page[Hit]):
    length: int = Field(description="Of side 1.")


class FamilyChange(BaseModel):
    release: int
    event: str
    before: str
    after: str | None
    proteins: int


class Family(Page[Protein]):
    """Its proteins. A family that was merged away or removed has only its changes."""

    family: str
    genomes: int
    changes: list[FamilyChange] = Field(description="The latest 100, newest first.")
