"""Structured logs on standard error, with no secret in them."""

import json
import logging
import re
import sys
from datetime import UTC, datetime
from typing import Any

from bot.config import Settings
from bot.keys.redact import REMOVED, redact

_URL_PASSWORD = re.compile(r"(?<=://)[^\s/@:]*:[^\s/]*(?=@)")
_NOT_EXTRA = {*vars(logging.makeLogRecord({})), "message", "asctime"}


class Formatter(logging.Formatter):
    """One JSON object a line or, for a terminal, a plain line."""

    def __init__(self, settings: Settings, *, plain: bool = False) -> None:
        super().__init__()
        self._settings = settings
        self._plain = plain

    def format(self, record: logging.LogRecord) -> str:
        head = {
            "timestamp": datetime.fromtimestamp(record.created, UTC).isoformat("T", "milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "event": self._clean(record.getMessage()),
        }
        facts = self._clean({k: v for k, v in vars(record).items() if k not in _NOT_EXTRA})
        trace = self._clean(self.formatException(record.exc_info)) if record.exc_info else ""
        if self._plain:
            line = " ".join([*head.values(), *(f"{key}={v!r}" for key, v in facts.items())])
            return f"{line}\n{trace}".rstrip()
        return json.dumps(head | facts | ({"exception": trace} if trace else {}))

    def _clean(self, value: object) -> Any:
        """Before rendering, which would escape a password's quotes and accents out of sight."""
        if isinstance(value, int | float | None):
            return value
        if isinstance(value, list | tuple):
            return [*map(self._clean, value)]
        if isinstance(value, dict):
            return {str(key): self._clean(item) for key, item in value.items()}
        return _URL_PASSWORD.sub(REMOVED, redact(self._settings.without_secrets(str(value))))


def configure(settings: Settings) -> None:
    """The level is ours alone: below warnings, libraries print credentials, mails and prompts."""
    handler = logging.StreamHandler()
    handler.setFormatter(Formatter(settings, plain=sys.stderr.isatty()))
    level = logging.getLevelNamesMapping()[settings.monitoring.log_level.upper()]
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.getLogger("bot").setLevel(level)
    logging.captureWarnings(True)
