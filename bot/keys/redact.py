"""Keeping secrets out of text bound for the journal, a log, a prompt or the table."""

import re

from bot.keys.tokens import TOKEN

REMOVED = "[removed]"
_PRIVATE_KEY = re.compile(
    r"-{2,5} ?BEGIN [A-Z0-9 ]{0,30}PRIVATE KEY.*?(?:END [A-Z0-9 ]{0,30}PRIVATE KEY[A-Z ]{0,7}-*|\Z)"
    r"|PuTTY-User-Key-File-.*?(?:Private-MAC: ?\w+|\Z)",
    re.DOTALL,
)


def redact(text: str) -> str:
    return TOKEN.sub(REMOVED, _PRIVATE_KEY.sub(REMOVED, text))
