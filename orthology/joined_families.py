"""What the pairs between families say: which share a gene tree, and which genes are fused."""

from __future__ import annotations

from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from allkin.core.adjacency import Adjacency
from allkin.core.arrays import concatenate, take
from allkin.families.membership import Membership
from allkin.families.variants import Variants
from allkin.orthology.fused_genes import PART, GeneContent, find_fusions
from allkin.orthology.leftovers import SecondLook, second_look, weak_links
from allkin.orthology.links import LINK, best_links, linked_labels, usable_links
from allkin.orthology.result import FUSION_KINDS, PLACED, fusion_keys
from allkin.orthology.scans import RANGE_COLUMNS, links_and_parts, scan
from allkin.orthology.settings import ORTHOLOGY
from allkin.orthology.unrooted import SCORE
from allkin.protocol.calls import Shared
from allkin.protocol.runner import Runner
from allkin.store.release import Release
from allkin.store.spool import Spool

TASK_PARTS = 1 << 17  # each becomes a row for every copy of its sequence


@dataclass(frozen=True, eq=False)
class JoinedFamilies:
    release: Release
    family_of: NDArray[np.int32]  # by sequence; 0 if it is dead, or its copies are apart
    links: NDArray[np.void]  # from stored pairs
    weak_links: NDArray[np.void]  # from the second look
    earlier_weak_links: NDArray[np.void]
    second_look: SecondLook
    fusions: NDArray[np.void]

    @classmethod
    def of(
        cls,
        release: Release,
        before: Release | None,
        runner: Runner,
        memory: int,
        scratch: Path | None,
    ) -> JoinedFamilies:
        family_of, searched, earlier_weak = _family_of(release), None, np.empty(0, LINK)
        if before and before.genomes:
            stored = before.derived(ORTHOLOGY)
            searched = SecondLook(stored.read("roles"), stored.read("matches"))
            earlier_weak = stored.read("weak_links")
            same_pairs = before.manifest.identity == release.manifest.identity
            if same_pairs and np.array_equal(before.family, release.family):
                links, fusions = stored.read("links"), stored.read("fusions")
                return cls(release, family_of, links, earlier_weak, earlier_weak, searched, fusions)

        links, variants = np.empty(0, LINK), Variants.of(release)
        content = Shared(GeneContent.of(release, family_of, variants.exemplars))
        room = min(memory // 64 // PART.itemsize, TASK_PARTS)
        with Spool(PART, "whole", len(family_of), room, scratch) as parts:
            for more, rows in scan(variants.pairs, runner, links_and_parts, RANGE_COLUMNS, content):
                links = best_links(concatenate((links, more), LINK), family_of)
                parts.add(rows)
            fusions = find_fusions(release, content, parts, runner)
        names = [genome.name for genome in release.genomes]
        families = Membership(
            release.family, release.protein_table["genome"], names, release.protein_order
        )
        links = usable_links(links, family_of, families.genome_counts, len(names))
        searched = second_look(
            release, families, family_of, family_of[links["sequence"]], searched, runner
        )
        weak = weak_links(searched.matches, families, family_of)
        return cls(release, family_of, links, weak, earlier_weak, searched, fusions)

    def arrays(self) -> dict[str, NDArray]:
        """As they are stored."""
        stored = {"links": self.links, "weak_links": self.weak_links, "fusions": self.fusions}
        return stored | self.second_look._asdict()

    @cached_property
    def _all_links(self) -> NDArray[np.void]:
        return concatenate((self.links, self.weak_links), LINK)

    @property
    def labels(self) -> NDArray[np.int64]:
        """By sequence. Those of one gene tree have the same."""
        return linked_labels(self._all_links, self.family_of)

    @property
    def changed(self) -> NDArray[np.int64]:
        """The sequences whose weak link is not what it was."""
        links = set(self.weak_links.tolist()) ^ set(self.earlier_weak_links.tolist())
        return np.array([link[0] for link in links], np.int64)

    def proteins_by_leaf(self) -> Adjacency:
        """A split gene's parts have no distance to each other, so the longest stands for all, if
        they are all that their genome has of the family. Otherwise they may be of different copies.
        """
        release, live = self.release, self.release.proteins()["id"]
        leaves = release.protein_table["sequence"].copy()
        rows = take(self.fusions, self.fusions["kind"] == FUSION_KINDS.index("split"))
        rows = rows.take((rows["start"] - rows["end"]).argsort(kind="stable"))
        _, firsts, genes = np.unique(
            fusion_keys(release, rows), return_index=True, return_inverse=True
        )
        parts, longest = rows["part"], rows["part"][firsts[genes]]
        keys = release.family.astype(np.int64) << 32 | release.protein_table["genome"]
        same = keys[parts] == keys[longest]
        others = np.sort(keys[np.isin(keys, keys[longest])])
        members = others.searchsorted(keys[longest], "right") - others.searchsorted(keys[longest])
        same &= members == np.bincount(genes, same)[genes]
        leaves[parts[same]] = leaves[longest[same]]
        return Adjacency.of(leaves[live], live, release.sequence_count)

    def weak_scores(self) -> NDArray[np.void]:
        return self.weak_links[["sequence", "partner", "score"]].astype(SCORE)

    def placed(self, orthogroup: NDArray[np.int32]) -> NDArray[np.void]:
        """The proteins that are in the orthogroup of another family, which has the most there."""
        release, proteins = self.release, self.release.proteins()["id"]
        keys = orthogroup[proteins].astype(np.int64) << 32 | release.family[proteins]
        keys, sizes = np.unique(keys, return_counts=True)
        sources = self.family_of[self._all_links["sequence"]]
        # Among equals it is one that made no link, or else the first.
        order = np.lexsort((np.isin(keys & 0xFFFFFFFF, sources), -sizes, keys >> 32))
        groups, firsts = np.unique(keys[order] >> 32, return_index=True)
        main = np.zeros(groups.max(initial=0) + 1, np.int32)
        main[groups] = keys[order[firsts]] & 0xFFFFFFFF
        proteins = take(proteins, release.family[proteins] != main[orthogroup[proteins]])

        turned = self._all_links.copy()
        turned["sequence"], turned["partner"] = (
            self._all_links["partner"],
            self._all_links["sequence"],
        )
        links = best_links(concatenate((self._all_links, turned), LINK), self.family_of)
        links = links.take(self.family_of[links["sequence"]].searchsorted(release.family[proteins]))
        copies, placed = release.proteins_by_sequence, np.empty(len(proteins), PLACED)
        placed["protein"], placed["score"] = proteins, links["score"]
        placed["homolog"] = copies.targets[copies.starts[links["partner"]]]
        return placed


def _family_of(release: Release) -> NDArray[np.int32]:
    proteins = release.proteins()
    sequences, families = proteins["sequence"], release.family[proteins["id"]]
    family_of = np.zeros(release.sequence_count, np.int32)
    family_of[sequences] = families
    family_of[sequences[family_of[sequences] != families]] = 0
    return family_of
