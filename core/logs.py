"""How structlog's events reach standard error: as plain lines, or as JSON."""

import json
import logging
import sys
import traceback
from collections.abc import MutableMapping
from dataclasses import dataclass
from typing import Any


@dataclass
class Style:
    json: bool = False
    level: int = logging.INFO


style = Style()


def _plain_line(logger: object, method: str, event: MutableMapping[str, Any]) -> str:
    time, level, text = (event.pop(key) for key in ("timestamp", "level", "event"))
    exception = event.pop("exception", None)
    words = [time, *([f"{level}:"] if level != "info" else []), str(text)]
    words += [f"{key}={value}" for key, value in event.items()]
    return " ".join(words) + (f"\n{exception}" if exception else "")


def choose(*, log_json: bool = False, quiet: bool = False, debug: bool = False) -> None:
    configure(
        Style(log_json, logging.DEBUG if debug else logging.WARNING if quiet else logging.INFO)
    )


def configure(chosen: Style) -> None:
    import structlog
    from structlog import processors

    style.json, style.level = chosen.json, chosen.level
    structlog.configure(
        processors=[
            processors.add_log_level,
            processors.TimeStamper("iso" if style.json else "%Y-%m-%d %H:%M:%S", utc=style.json),
            processors.format_exc_info,
            processors.JSONRenderer(default=str) if style.json else _plain_line,
        ],
        wrapper_class=structlog.make_filtering_bound_logger(style.level),
        # Looked up for each event: the progress bar replaces the stream while it shows.
        logger_factory=lambda *_: structlog.WriteLogger(sys.stderr),
    )


def configure_for_library() -> None:
    """Leave an application's own set-up alone. Otherwise keep standard output free of logs."""
    import structlog

    if not structlog.is_configured():
        choose()


def report_failure(message: str) -> None:
    """Say why the command ends. Call it while the exception is being handled."""
    if style.level == logging.DEBUG:
        message = traceback.format_exc() + message
    line = json.dumps({"event": message, "level": "error"}) if style.json else message
    print(line, file=sys.stderr)
