"""What the name of a file says: which assembly it belongs to, and which part of it it holds."""

import re
from dataclasses import dataclass
from functools import lru_cache

from allkin.formats.inputs.files import Content, File

SPLICE_SUFFIX = ".splice"
NCBI_REPORT = "assembly_data_report.jsonl"
ASSEMBLY_ACCESSION = re.compile(r"GC([AF])_(\d{9})(?:\.\d+)?")
ACCESSION = re.compile(r"GC[AF]_\d{9}|UP\d{9}")  # of an assembly, or of a proteome of UniProt

_COMPRESSION = re.compile(r"\.(gz|bgz|bz2|xz|zst)$", re.I)
_SUFFIX = re.compile(r"(?<=.)\.[^.]+$")
# By preference within each kind. Those of None say only that the file is FASTA.
_SUFFIXES = {
    **dict.fromkeys([".faa", ".pep", ".aa"], Content.PROTEINS),
    **dict.fromkeys([".gbff", ".gbk", ".gb", ".gbf", ".genbank", ".embl"], Content.FLAT_FILE),
    **dict.fromkeys([".gff3", ".gff", ".gtf"], Content.GFF),
    **dict.fromkeys([".fna", ".fsa", ".ffn", ".frn"], Content.NUCLEOTIDES),
    **dict.fromkeys([".fa", ".fas", ".fasta"]),
    **dict.fromkeys([".zip", ".tar", ".tgz"], Content.ARCHIVE),
}
_RANKS = {suffix: rank for rank, suffix in enumerate(_SUFFIXES)}

_TRANSCRIPTS = "the nucleotides of single genes"
_TRANSLATED_CDS = "NCBI's second file of the same proteins"
# Endings of the files that hold only a part of an assembly, or hold it again, and what they hold.
_SECONDARY = {
    r"\.hypotheticals": "Bakta's hypothetical proteins, which its main file has too",
    r"_additional": "UniProt's further isoforms",
    r"(_additional)?_DNA": _TRANSCRIPTS,
    r"(^|_)translated_cds": _TRANSLATED_CDS,
    r"(^|_)(cds|rna)_from_genomic|^(cds|rna|gene)|_rna|\.(cds|cdna)\.all|\.ncrna": _TRANSCRIPTS,
    r"[._](cds|cdna|((cds|mrna)[-_])?transcripts)": _TRANSCRIPTS,
    r"\.(pep|cdna)\.abinitio": "Ensembl's predictions without evidence",
    r"\.dna_rm\..+|\.dna(_sm)?\.(chromosome\..+|primary_assembly\..+|nonchromosomal|alt)": (
        "a part of Ensembl's assembly, or a masked copy"
    ),
}
_ENSEMBL = r"\.pep\.all|\.dna(_sm)?\.(toplevel|primary_assembly)"
_PRIMARY = re.compile(
    rf"({_ENSEMBL}|_with_genomic_fasta|^(protein|genomic)"
    r"|[._](proteins?|pep|genom(e|ic)|assembly|contigs|scaffolds|annotations?|genes))$"
)
_ENSEMBL_ENDING = re.compile(rf"({_ENSEMBL})$")
_ENSEMBL_RELEASE = re.compile(r"\.\d+(\.(chr|abinitio|primary_assembly)[\w.]*)?$")
_NEVER_ALONE = re.compile(r"UP\d+_\d+_additional|.+\.(hypotheticals|abinitio)")

# What NCBI, PGAP and Prokka call every genome.
_DEFAULT_NAME = re.compile(
    r"protein|genomic|translated_cds|annot(_with_genomic_fasta)?|PROKKA_\d{8}"
)
# What people and pipelines call the files and folders of every genome.
_COMMON_NAME = re.compile(
    r"(final[._])?(assembly|contigs|scaffolds|genome|proteins?|proteome|annotations?|annotator|main"
    r"|ncbi_dataset|data|prokka|bakta|pgap|out|output|results?)([._](out|output|results?))?",
    re.I,
)
# Folders that hold one format of each genome, as on Ensembl's server.
FORMAT_FOLDER = re.compile(r"pep|cds|cdna|ncrna|dna|faa|fna|gff3?|gtf|gbk|gbff|genbank|embl", re.I)


def suffix(name: str) -> str:
    """That of the format, in lower case."""
    found = _SUFFIX.search(_COMPRESSION.sub("", name))
    return found[0].lower() if found else ""


def stem(name: str) -> str:
    """A file's name less the known suffixes."""
    name = _COMPRESSION.sub("", name) or name
    return _SUFFIX.sub("", name) if suffix(name) in _SUFFIXES else name


def has_known_suffix(name: str) -> bool:
    return suffix(name) in _SUFFIXES


def is_worth_unpacking(path: str) -> bool:
    return has_known_suffix(path) or path.endswith((SPLICE_SUFFIX, NCBI_REPORT))


def is_default_name(name: str) -> bool:
    return bool(_DEFAULT_NAME.fullmatch(name))


def is_common_name(name: str) -> bool:
    return bool(_COMMON_NAME.fullmatch(name))


def ensembl_assembly(annotation: str) -> str:
    """Ensembl names a GFF3 or GTF file after its assembly and its release."""
    return _ENSEMBL_RELEASE.sub("", annotation)


@lru_cache(maxsize=1 << 16)
def _split_ending(stem: str) -> tuple[str, str]:
    for ending, holds in _SECONDARY.items():
        if found := re.search(f"({ending})$", stem):
            return _PRIMARY.sub("", stem[: found.start()]), holds
    return _PRIMARY.sub("", stem), ""


@dataclass(frozen=True, eq=False)
class Part:
    """A file as a part of an assembly."""

    file: File
    stem: str
    suffix: str
    assembly: str  # the same for the files of one assembly in one folder
    ending: str  # what its name says that it holds, if that is secondary

    @classmethod
    def of(cls, file: File) -> "Part":
        name, kind = stem(file.name), suffix(file.name)
        assembly, secondary = _split_ending(name)
        return cls(
            file, name, kind, assembly, _TRANSCRIPTS if kind in (".ffn", ".frn") else secondary
        )

    @property
    def content(self) -> Content:
        """The file is opened only if its suffix does not say."""
        content = _SUFFIXES.get(self.suffix) or self.file.content
        return Content.PROTEINS if content is Content.UNKNOWN else content

    @property
    def secondary(self) -> str:
        """What it holds, unless it can stand for the assembly."""
        belied = self.ending == _TRANSCRIPTS and self.content is not Content.NUCLEOTIDES
        return "" if belied else self.ending

    @property
    def is_ensembl(self) -> bool:
        return bool(_ENSEMBL_ENDING.search(self.stem))

    @property
    def has_proteome_suffix(self) -> bool:
        return _SUFFIXES.get(self.suffix) in (Content.PROTEINS, None)

    @property
    def can_stand_alone(self) -> bool:
        """A secondary ending may be chance, where no primary file lies beside it."""
        return self.content is Content.PROTEINS and not _NEVER_ALONE.fullmatch(self.stem)

    def preference(self) -> tuple[int, bool, int, int]:
        """The least is best. PGAP's GFF with the longer name holds the genome too."""
        plain = not self.stem.endswith("_with_genomic_fasta")
        return self.content.value, plain, len(self.stem), _RANKS.get(self.suffix, len(_RANKS))
