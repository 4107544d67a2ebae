"""Seeded damage to one file of a project, and what the commands then make of it."""

import random
import shutil

import allkin
from allkin.store.layout import Layout
from harness.stops import linked_copy


def damage(project, chance):
    """Flip a bit of, cut short or delete a file. Returns its path and what was done."""
    files = sorted(path for path in (project / "store").rglob("*") if path.is_file())
    path = chance.choice([project / "project.json", *files])
    data, kind = bytearray(path.read_bytes()), chance.choice(["flip", "flip", "cut", "delete"])
    path.unlink()  # it may be a hard link
    place = chance.randrange(len(data))
    data[place] ^= 1 << chance.randrange(8)
    if kind != "delete":
        path.write_bytes(data[:place] if kind == "cut" else data)
    return path, kind


def read_everything(project, number):
    results = allkin.Results(project, number)
    tables = results.pairs(), results.families(), results.clusters()
    release = results.release
    genomes = [vars(release.read_genome(genome.name)) for genome in release.genomes]
    homologs = [release.pairs_of(each).tobytes() for each in range(0, release.sequence_count, 5)]
    columns = [{name: cells.tolist() for name, cells in table.items()} for table in tables]
    return columns, genomes, homologs


def add_genome(project, proteome):
    allkin.run([proteome], project, threads=1)
    varying = ("summary.json", "report.html")  # they hold times
    files = (path for path in (project / "results").iterdir() if path.name not in varying)
    return {path.name: path.read_bytes() for path in files}


class DamageTrials:
    def __init__(self, project, proteome, folder):
        self._project, self._copy = project, folder / "damaged"
        self._jobs = {
            f"read {number}": lambda copy, number=number: read_everything(copy, number)
            for number in Layout(project).release_numbers()
        } | {"add": lambda copy: add_genome(copy, proteome)}
        whole = linked_copy(project, folder / "whole")
        self._expected = {name: job(whole) for name, job in self._jobs.items()}

    def run(self, seed):
        """Each job's outcome: "right" or "refused". Anything else fails."""
        shutil.rmtree(self._copy, ignore_errors=True)
        path, kind = damage(linked_copy(self._project, self._copy), random.Random(seed))
        case = f"seed {seed}: {kind} {path.name}"
        named = [each.file for each in allkin.verify(self._copy, rebuild=False).damaged]
        assert named == [str(path)] or (named == [] and _is_only_spacing(path, kind)), case
        outcomes = []
        for name, job in self._jobs.items():
            try:
                result = job(self._copy)
            except allkin.AllkinError as error:
                outcomes.append("refused" if str(path) in str(error) else f"unnamed: {error}")
            else:
                outcomes.append("right" if result == self._expected[name] else "wrong")
            assert outcomes[-1] in ("right", "refused"), f"{case}, {name}: {outcomes[-1]}"
        return outcomes


def _is_only_spacing(path, kind):
    """These files' checksums cover their JSON values, which a lost last newline leaves whole."""
    return kind != "delete" and path.name in ("project.json", "contents.json", "spare.json")
