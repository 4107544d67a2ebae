"""Numbers as they read in a sentence."""

from datetime import timedelta


def duration(seconds: float) -> str:
    return str(timedelta(seconds=round(min(seconds, 1e9))))


def counted(number: int, noun: str, plural: str = "") -> str:
    return f"{number:,} {noun if number == 1 else plural or noun + 's'}"
