"""The JSON of the service's answers, for its OpenAPI description."""

from dataclasses import dataclass
from typing import Any, Generic, Literal, TypeVar

from pydantic import BaseModel, Field

from allkin.formats.faults import Fault
from allkin.query.placement import Placement

Item = TypeVar("Item")


class Page(BaseModel, Generic[Item]):
    release: int = Field(description="Pass it with later pages to read one unchanging list.")
    total: int
    offset: int
    items: list[Item]


class Refusal(BaseModel):
    detail: str
    faults: list[Fault] = []
    kind: Literal["conflict", "unnamed"] | None = Field(None, description="For an upload.")
    genomes: list[str] = Field([], description="Those in conflict.")
    renamable: bool = Field(False, description="Whether `genome` would settle the conflict.")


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
    seconds_left: float | None = Field(description="An estimate.")
    workers: list[dict[str, Any]]
    oldest_task: dict[str, Any] | None
    jobs: dict[str, int]
    problems: list[str] = Field(description="What is failing now, and is being retried.")
    fingerprint: str = Field(description="Changes whenever the newest release's answers may.")
    unfinished_files: list[str] = Field(description="In the inbox; they may be cut short.")
    skipped_files: dict[str, str] = Field(description="Some in the inbox, and why they give none.")
    max_upload: int


class Genome(BaseModel):
    name: str
    organism: str
    proteins: int
    residues: int
    excluded: int
    notes: dict[str, int]
    source: str
    checksum: str


class ExcludedProtein(BaseModel):
    protein: str
    reason: str


class Protein(BaseModel):
    """A row of proteins.tsv.gz. What is not known is empty."""

    genome: str
    protein: str
    gene: str
    description: str
    length: int
    family: str
    orthogroup: str


class WholeProtein(Protein):
    """Its description is the whole rest of its header."""

    sequence: str
    remarks: list[str] = Field(description="If it is fused, split or placed by the second look.")


class Matches(Page[Protein]):
    matched: str = Field(description="id, accession, family, orthogroup, gene, description or none")
    group: str = Field(description="The id of that family or orthogroup.")
    reason: str = Field(description="Why there is no match.")
    suggestions: list[str]
    genomes: list[str] = Field(description="Some whose name or organism holds the text.")


class Hit(BaseModel):
    """A row of pairs.tsv.gz. Side 1 is the protein or sequence that was asked about."""

    genome2: str
    protein2: str
    gene2: str
    description2: str
    length2: int
    family2: str
    orthogroup2: str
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


class QueryHit(Hit):
    query: str


class QueryHits(Page[QueryHit]):
    length: int = Field(description="Of the first query.")


@dataclass(frozen=True)
class NumberedPlacement(Placement):
    number: int = 0  # from 1


class Placements(Page[NumberedPlacement]):
    queries: int


class KeptSearch(BaseModel):
    id: str


class Search(QueryHits, KeptSearch):
    queries: list[NumberedPlacement]


class SearchText(BaseModel):
    text: str
    queries: int


class _NamedGroup(BaseModel):
    gene: str
    description: str
    proteins: int
    genomes: int


class _GroupEntry(_NamedGroup):
    pan_genome_class: str = Field(alias="class")
    representative_genome: str
    representative: str


class FamilyEntry(_GroupEntry):
    family: str


class OrthogroupEntry(_GroupEntry):
    orthogroup: str


class FamilyChange(BaseModel):
    release: int
    event: str
    before: str
    after: str | None
    proteins: int


class Family(Page[Protein], _NamedGroup):
    """Its proteins. A family that was merged away or removed has only its changes."""

    family: str
    changes: list[FamilyChange] = Field(description="The latest 100, newest first.")


class Orthogroup(Page[Protein], _NamedGroup):
    orthogroup: str


class Copies(BaseModel):
    genome: str
    organism: str
    copies: int


class Ortholog(Protein):
    relation: Literal["1:1", "1:n", "n:1", "n:m"]


class Orthologs(Page[Ortholog]):
    genomes: int = Field(description="How many have one.")
    lacking: list[str] = Field(description="The other genomes.")
    in_paralogs: list[Protein]


class _DrawnNode(BaseModel):
    id: int = Field(description="Its place in the whole tree's preorder.")
    parent: int | None
    x: float = Field(description="From 0 at the root to 1 at the farthest tip.")
    y: float = Field(description="In rows. Each tip has one.")
    tip: bool = Field(description="A leaf, or a clade that is closed.")
    leaves: int


class SpeciesNode(_DrawnNode):
    name: str
    support: float | None
    duplications: int = Field(description="On the branch above it.")


class GeneNode(_DrawnNode):
    event: Literal["leaf", "speciation", "duplication"]
    level: str = Field(description="Its node in the species tree.")
    duplications: int = Field(description="At it and below it.")
    marked: bool = Field(description="It is, or holds, the protein that was given.")
    protein: Protein | None = None


class _TreeDrawing(BaseModel, Generic[Item]):
    nodes: list[Item]
    width: float = Field(description="The distance from x = 0 to 1, or 0 if there are no lengths.")
    newick: str | None


class SpeciesTreeDrawing(_TreeDrawing[SpeciesNode]):
    rooting: dict[str, Any]


class GeneTreeDrawing(_TreeDrawing[GeneNode]):
    pass
