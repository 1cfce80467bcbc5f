"""Structured logs on standard error, with no secret in them."""

import logging
import re
import sys
from functools import partial

import structlog
from structlog.typing import EventDict

from bot.config import Settings
from bot.keys.redact import REMOVED, redact

_URL_PASSWORD = re.compile(r"(?<=://)[^\s/@:]*:[^\s/]*(?=@)")


def _without_secrets(settings: Settings, _: object, __: str, event: EventDict) -> EventDict:
    """Before rendering, since JSON would escape a password's quotes and accents out of sight."""

    def clean(value: object) -> object:
        if isinstance(value, int | float | None):
            return value
        if isinstance(value, list | tuple):
            return [*map(clean, value)]
        if isinstance(value, dict):
            return {key: clean(item) for key, item in value.items()}
        return _URL_PASSWORD.sub(REMOVED, redact(settings.without_secrets(str(value))))

    return {key: clean(value) for key, value in event.items()}


def formatter(settings: Settings) -> logging.Formatter:
    readable = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
    return structlog.stdlib.ProcessorFormatter(
        foreign_pre_chain=[
            structlog.stdlib.add_log_level,
            structlog.stdlib.add_logger_name,
            structlog.stdlib.ExtraAdder(),
            structlog.processors.TimeStamper("iso"),
            structlog.processors.format_exc_info,
        ],
        processors=[
            structlog.stdlib.ProcessorFormatter.remove_processors_meta,
            partial(_without_secrets, settings),
            readable if sys.stderr.isatty() else structlog.processors.JSONRenderer(),
        ],
    )


def configure(settings: Settings) -> None:
    """The level is ours alone: below warnings, libraries print credentials, mails and prompts."""
    handler = logging.StreamHandler()
    handler.setFormatter(formatter(settings))
    level = logging.getLevelNamesMapping()[settings.monitoring.log_level.upper()]
    logging.basicConfig(level=max(level, logging.WARNING), handlers=[handler], force=True)
    logging.getLogger("bot").setLevel(level)
    logging.captureWarnings(True)
