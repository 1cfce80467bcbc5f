"""Structured logs on standard error, with no secret in them."""

import logging
import sys

import structlog

from bot.config import Settings
from bot.keys.redact import redact

# At debug level these print credentials, whole mails or prompts.
_TALKATIVE = ("aioimaplib", "anthropic", "asyncssh", "httpcore2", "httpx2", "urllib3", "aiogram")


class _Formatter(structlog.stdlib.ProcessorFormatter):
    def __init__(self, settings: Settings) -> None:
        readable = structlog.dev.ConsoleRenderer(exception_formatter=structlog.dev.plain_traceback)
        super().__init__(
            foreign_pre_chain=[
                structlog.stdlib.add_log_level,
                structlog.stdlib.add_logger_name,
                structlog.stdlib.ExtraAdder(),
                structlog.processors.TimeStamper("iso"),
                structlog.processors.format_exc_info,
            ],
            processor=readable if sys.stderr.isatty() else structlog.processors.JSONRenderer(),
        )
        self._settings = settings

    def format(self, record: logging.LogRecord) -> str:
        return self._settings.without_secrets(redact(super().format(record)))


def configure(settings: Settings) -> None:
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter(settings))
    logging.basicConfig(level=settings.monitoring.log_level.upper(), handlers=[handler], force=True)
    for name in (*_TALKATIVE, "alembic"):
        logging.getLogger(name).setLevel(logging.WARNING)
