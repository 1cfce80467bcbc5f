"""A stranger's words, made fit to be stored in the clear and shown."""

from bot.keys.redact import redact
from bot.store.work import Work
from bot.views.message import shortened

LINE = 200
QUOTE = 4000
_LONGEST_SECRET = 1000


def clean(work: Work, text: str, limit: int = LINE) -> str:
    """With no secret, not even the half of one that straddles the limit."""
    beginning = work.settings.without_secrets(redact(text[: limit + _LONGEST_SECRET]))
    return shortened(beginning, limit)
