"""The families of one connected component that is far larger than memory.

python benchmarks/large_component.py WORK [--edges N] [--memory BYTES]

The graph is made up: families of 50 to 400 proteins with all their pairs, and one weak pair from
each protein to a neighbouring family, as a shared domain would give. WORK needs 80 bytes an edge.
"""

import argparse
import resource
import sys
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
from rig.verdict import verdict

from allkin.core.allocation import working_memory
from allkin.core.arrays import offsets_of
from allkin.core.heap import use_one_heap
from allkin.families.settings import FamilySettings
from allkin.families.update import update_families
from allkin.store.proteomes import LIVE_PROTEIN
from allkin.store.segments import dtype_of


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("work", type=Path)
    parser.add_argument("--edges", type=int, default=100_000_000)
    parser.add_argument("--memory", type=int, default=1 << 30)
    options = parser.parse_args()
    use_one_heap()
    random = np.random.default_rng(0)
    sizes = random.integers(50, 400, options.edges // 1000)
    sizes = sizes[: np.cumsum(sizes * (sizes - 1) // 2).searchsorted(options.edges) + 1]
    starts, family = offsets_of(sizes), np.repeat(np.arange(len(sizes)), sizes)
    ids = random.permutation(len(family)).astype(np.int32)  # a family's ids lie far apart
    proteins = np.empty(len(ids), LIVE_PROTEIN)
    proteins["id"], proteins["sequence"] = np.arange(len(ids)), ids
    proteins["genome"] = np.arange(len(ids)) - starts[family]

    def scan(columns: Sequence[str]) -> Iterator[np.ndarray]:
        for number, size in enumerate(sizes):
            start, onward = starts[number], (number + random.integers(1, 6, size)) % len(sizes)
            first, second = np.triu_indices(size, 1)
            pairs = np.zeros(len(first) + size, dtype_of(columns))
            pairs["first"] = ids[start + np.append(first, np.arange(size))]
            pairs["second"] = ids[
                np.append(start + second, starts[onward] + random.integers(sizes[onward]))
            ]
            pairs["score"] = np.append(random.uniform(600, 1500, len(first)), [150] * size)
            yield pairs

    options.work.mkdir(parents=True, exist_ok=True)
    found = update_families(
        *(proteins, np.full(len(ids), 300), scan, FamilySettings(), None),
        threads=1,
        memory=working_memory(options.memory),
        scratch=options.work,
    )
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss << 10
    edges = int(sizes @ (sizes + 1)) // 2
    print(f"     {edges:,} edges between {len(ids):,} proteins: {time.process_time():.0f} s of CPU")
    same = len(np.unique(family << 32 | found.family)) == len(sizes) == found.family.max()
    return (
        verdict("components", found.components_clustered, "1", found.components_clustered == 1)
        & verdict("families", found.family.max(), f"the {len(sizes)} that were planted", same)
        & verdict("peak memory", f"{peak / 1e9:.2f} GB", "--memory", peak <= options.memory)
    )


if __name__ == "__main__":
    sys.exit(not main())
