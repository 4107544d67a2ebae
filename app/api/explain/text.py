"""Lists as they are printed."""

from collections.abc import Sequence
from typing import Any

from allkin.core.wording import counted

SHOWN = 25


def printable(text: str) -> str:
    """A description is any text at all, and a terminal would obey its control characters."""
    return "".join(each if each.isprintable() else " " for each in text)


def title(row: dict[str, Any], suffix: str = "") -> str:
    """A protein's name, gene and product."""
    words = row[f"gene{suffix}"], row[f"description{suffix}"]
    name = f"{row[f'genome{suffix}']}|{row[f'protein{suffix}']}"
    return printable("  ".join(filter(None, (name, *words))))


def group_line(row: dict[str, Any]) -> str:
    """`row` is from the summary of families or of orthogroups."""
    kind = "orthogroup" if "orthogroup" in row else "family"
    name = " ".join(filter(None, (row["gene"], row["description"])))
    return printable(
        f"{kind.title()} {row[kind]}: {counted(row['proteins'], 'protein')} of "
        f"{counted(row['genomes'], 'genome')}, {row['class'].replace('_', ' ')}. {name}".rstrip()
    )


def rest(total: int, shown: int = SHOWN) -> list[str]:
    return [f"  and {total - shown:,} more; --json lists all."] if total > shown else []


def homolog_lines(rows: Sequence[dict[str, Any]], total: int) -> list[str]:
    """`rows` are the first of `total`, with the columns of `Catalog.hit_columns`."""
    kind = "orthogroup" if rows[0]["orthogroup2"] else "family"
    lines = [f"     Score    PAM  Identity        Range  {kind.title():10}  Protein"]
    for row in rows:
        span = f"{row['start1']}-{row['end1']}"
        lines.append(
            f"{row['score']:10.1f} {row['distance']:6.1f} {row['identity']:9.1%} {span:>12}  "
            f"{row[f'{kind}2']:10}  {title(row, '2')}{' (biased)' * row['biased']}"
        )
    return lines + rest(total, len(rows))
