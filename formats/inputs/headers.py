"""What the FASTA headers of NCBI, UniProt, Ensembl, Prokka, Bakta and Prodigal say of a protein."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence

from allkin.store.genome import ANNOTATION_COLUMNS

Fields = tuple[str, str, str, str]  # the ANNOTATION_COLUMNS of one protein

_NCBI_ACCESSION = r"(?:[A-Z]P_\d+|[A-Z]{3}\d{5,7})\.\d+"
_LEADING_ACCESSION = re.compile(rf"({_NCBI_ACCESSION})(?: |$)")
_NCBI_ID = re.compile(rf"{_NCBI_ACCESSION}$|gi\|")
_LOCUS_TAG = re.compile(r"(?:gnl\|[^|]+\|)?([A-Za-z][A-Za-z0-9]{2,11}_[A-Z]*\d{4,})")
# Unlike the `[Mn]`, `[NADH]` or `[Source:HGNC]` that ends a product.
_TAXON = re.compile(r"\[?[A-Z][a-z]{2,}\]?( |$)")
_NCBI_TAG = re.compile(r"\[(\w+)=(.*?)\](?= \[\w+=|$)")
_NCBI_CDS = re.compile(r"lcl\|(.+?)_(?:prot|cds)_")
_UNIPROT_ORGANISM = re.compile(r"OS=(.*?)(?: [A-Z]{2}=|$)")
_UNIPROT_GENE = re.compile(r" GN=(\S+)")
_ENSEMBL_PLACE = re.compile(r" \w+:[^: ]*:([^: ]+):(\d+):(\d+):(-?)1\b")
_ENSEMBL_SYMBOL = re.compile(r" gene_symbol:(\S+)")
_PRODIGAL_PLACE = re.compile(r"# (\d+) # (\d+) # (-?)1 #")
_OTHER_IDS = re.compile(
    rf"^({_NCBI_ACCESSION})(?: |$)|\b(?:gene:|transcript:|GeneID[=:]|protein_id=)([^\s,\]]+)"
)

# Ids of genes, each after a text that finds it quickly. Names such as `[gene=tnpA]` and `GN=` are
# not among them, since the several copies of a gene share its name.
_GENE_IN_DESCRIPTION = {
    "gene:": re.compile(r"^(?:(?:pep|(?!description:)\w+:\S+) +)*gene:(\S+)"),
    "GeneID": re.compile(r"\[(?:GeneID=|db_xref=(?:[^\]]*,)?GeneID:)(\d+)"),
    "[locus_tag=": re.compile(r"\[locus_tag=([^\]]+)\]"),
    "gene=WBGene": re.compile(r"\bgene=(WBGene\d+)"),
    "parent=FBgn": re.compile(r"\bparent=(FBgn\d+)"),
}
_ENSEMBL_GENE_IN_ID = re.compile(r"(?:^|\|)(ENS[A-Z]*G\d{11})(?:\.\d+)?(?:\||$)")
_UNIPROT_ENTRY = re.compile(r"^sp\|(\w+)(?:-\d+)?\|")  # an isoform is numbered after its entry
_UNIPROT_ISOFORM = re.compile(r"\nsp\|\w+-\d+\|")
_SAMPLED_HEADERS = 100


def position(contig: str, start: int | str, end: int | str, reverse: object) -> str:
    return f"{contig}:{start}-{end}({'-' if reverse else '+'})"


def annotate(
    ids: Sequence[str], descriptions: Sequence[str], annotation: Mapping[str, Sequence[str]]
) -> dict[str, list[str]]:
    """All ANNOTATION_COLUMNS of some proteins: what `annotation` has, or else the header."""
    rows = list(map(_read_header, ids, descriptions))
    columns = {name: [row[k] for row in rows] for k, name in enumerate(ANNOTATION_COLUMNS)}
    for name in columns.keys() & annotation.keys():
        columns[name] = [a or b for a, b in zip(annotation[name], columns[name], strict=True)]
    return columns


def other_ids(description: str) -> list[str]:
    """The accessions of the protein, its transcript and its gene that a description gives."""
    if ":" not in description and "=" not in description:
        return [found[1]] if (found := _LEADING_ACCESSION.match(description)) else []
    return [leading or tagged for leading, tagged in _OTHER_IDS.findall(description)]


def organism_in(descriptions: Sequence[str]) -> str:
    """The organism that most descriptions name, if there is one."""
    sample = descriptions[:: 1 + len(descriptions) // _SAMPLED_HEADERS]
    votes = Counter(_organism(text) for text in sample if "MULTISPECIES:" not in text)
    return next((name for name, count in votes.items() if 2 * count > votes.total()), "")


def genes_in(ids: Sequence[str], descriptions: Sequence[str]) -> dict[str, str]:
    """The id of the gene of each protein whose header states one."""
    all_ids, all_descriptions = "\n".join(["", *ids]), "\n".join(descriptions)
    searches = [
        (pattern, descriptions)
        for mark, pattern in _GENE_IN_DESCRIPTION.items()
        if mark in all_descriptions
    ]
    if "|ENS" in all_ids:
        searches.append((_ENSEMBL_GENE_IN_ID, ids))
    if _UNIPROT_ISOFORM.search(all_ids):
        searches.append((_UNIPROT_ENTRY, ids))
    return {
        protein: found[1]
        for pattern, texts in reversed(searches)
        for protein, found in zip(ids, map(pattern.search, texts), strict=True)
        if found
    }


def _organism(description: str) -> str:
    if found := _UNIPROT_ORGANISM.search(description):
        return found[1]
    if "[organism=" in description:
        return dict(_NCBI_TAG.findall(description)).get("organism", "")
    taxon = _split_brackets(description)[1]
    return taxon if _TAXON.match(taxon) and "=" not in taxon else ""


def _split_brackets(description: str) -> tuple[str, str]:
    """The text before the brackets that end a description, and the text in them."""
    before, opening, inside = description.rpartition(" [")
    return (before, inside[:-1]) if opening and inside.endswith("]") else (description, "")


def _read_header(protein: str, description: str) -> Fields:
    if "=" in description:
        if "OS=" in description:
            gene = _UNIPROT_GENE.search(description)
            return gene[1] if gene else "", "", description.partition("OS=")[0].rstrip(), ""
        if place := _PRODIGAL_PLACE.match(description):
            return "", "", "", position(protein.rpartition("_")[0], *place.groups())
        if tags := dict(_NCBI_TAG.findall(description)):
            return _read_ncbi_tags(protein, description.partition("[")[0].rstrip(), tags)
    if description.startswith("pep") and " gene:" in description:
        return _read_ensembl(description)

    tag = _LOCUS_TAG.fullmatch(protein)
    locus_tag = tag[1] if tag else ""
    if accession := _LEADING_ACCESSION.match(description):
        description = description[accession.end() :]
    product, taxon = _split_brackets(description)
    if taxon and not (_TAXON.match(taxon) or accession or _NCBI_ID.match(protein)):
        product = description
    return "", locus_tag, product.removeprefix("MULTISPECIES: "), ""


def _read_ncbi_tags(protein: str, leading: str, tags: dict[str, str]) -> Fields:
    """The `[key=value]` of NCBI's translated CDS, and of its gene packages."""
    if "GeneID" in tags:
        return leading, "", "", ""
    contig, location = _NCBI_CDS.match(protein), tags.get("location", "")
    place = ""
    if contig and (bounds := [int(number) for number in re.findall(r"\d+", location)]):
        place = position(contig[1], min(bounds), max(bounds), "complement" in location)
    return tags.get("gene", ""), tags.get("locus_tag", ""), tags.get("protein", leading), place


def _read_ensembl(description: str) -> Fields:
    tags, _, product = description.partition(" description:")
    symbol, place = _ENSEMBL_SYMBOL.search(tags), _ENSEMBL_PLACE.search(tags)
    product = product.partition(" [Source:")[0].strip('"')
    return symbol[1] if symbol else "", "", product, position(*place.groups()) if place else ""
