"""A release as the service holds it."""

from allkin.orthology.result import Orthology
from allkin.query.catalog import Catalog
from allkin.query.groups import ProteinGroups
from allkin.store.columns import CodedColumns
from allkin.store.layout import NotFound
from allkin.store.release import Release


class ServedRelease:
    """Keeps whatever more than one request needs. Any thread may read it."""

    def __init__(self, release: Release) -> None:
        self.release = release
        self.catalog = Catalog(release)
        self._tables: dict[str, CodedColumns] = {}

    def prepare(self) -> None:
        """Load now what the first requests would wait for."""
        self.release.prepare_lookups()
        self.catalog.prepare()
        for groups in self.catalog.groups:
            self.table(groups)

    def orthology(self) -> Orthology:
        if self.catalog.orthology is None:
            raise self._lacks("orthologs and trees")
        return self.catalog.orthology

    def groups(self, kind: str) -> ProteinGroups:
        for groups in self.catalog.groups:
            if groups.kind == kind:
                return groups
        raise self._lacks("families" if kind == "family" else "orthogroups")

    def table(self, groups: ProteinGroups) -> CodedColumns:
        """Of those with two or more proteins."""
        if groups.kind not in self._tables:
            numbers = groups.numbers[groups.sizes[groups.numbers] > 1]
            self._tables[groups.kind] = groups.coded_columns(numbers)
        return self._tables[groups.kind]

    def _lacks(self, what: str) -> NotFound:
        if not self.release.genomes:
            return NotFound("The project has no genomes yet.")
        return NotFound(f"Release {self.release.number} has no {what}.")
