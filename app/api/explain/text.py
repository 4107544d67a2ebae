"""Lists as they are printed."""

from collections.abc import Sequence
from typing import Any

SHOWN = 25


def printable(text: str) -> str:
    """A description is any text at all, and a terminal would obey its control characters."""
    return "".join(each if each.isprintable() else " " for each in text)


def title(row: dict[str, Any], suffix: str = "") -> str:
    """A protein's name, gene and product."""
    words = row[f"gene{suffix}"], row[f"description{suffix}"]
    name = f"{row[f'genome{suffix}']}|{row[f'protein{suffix}']}"
    return printable("  ".join(filter(None, (name, *words))))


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
