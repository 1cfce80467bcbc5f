"""The notes cell: what people typed, and a dated line for each action."""

import re
from collections.abc import Iterable

from bot.keys.redact import redact
from bot.locales.texts import Texts
from bot.store import journal
from bot.store.work import Work
from bot.tables.cells import tidy, together
from bot.views.journal import WEEKLY, sentence
from bot.views.message import shortened

ROOM = 90_000  # Airtable takes 100,000 characters, and people must still be able to type.
ROUTINE = ("mail_queued", "login_ordered", "target_started", "proposed", "accepted", *WEEKLY)
_OURS = re.compile(r"\d{4}-\d\d-\d\d \d\d:\d\d · ")
_LINE_ROOM = 500


def typed(cell: str) -> str:
    return "\n".join(line for line in cell.split("\n") if not _OURS.match(line))


def lines(work: Work, t: Texts, connection: int, after: int) -> list[str]:
    return [
        f"{entry.at.astimezone(work.now.tzinfo):%Y-%m-%d %H:%M} · "
        + shortened(" ".join(sentence(t, entry).split()), _LINE_ROOM)
        for entry in journal.of_connection(work.tx, connection)
        if entry.seq > after and entry.event not in ROUTINE
    ]


def rewritten(cell: str, text: str | None, new: Iterable[str]) -> str:
    """With `text` in place of what was typed, if given. Only our oldest lines are ever cut."""
    kept = redact(cell).rstrip().split("\n") if tidy(cell) else []
    if text is not None:
        kept = together(text, "\n".join(filter(_OURS.match, kept))).splitlines()
    there = set(kept)  # A write whose answer was lost has added them already.
    kept += [line for line in new if line not in there]
    excess, fitting = _size("\n".join(kept)) - ROOM, []
    for line in kept:
        if excess > 0 and _OURS.match(line):
            excess -= _size(line) + 1
        else:
            fitting.append(line)
    return "\n".join(fitting)


def _size(text: str) -> int:
    return len(text.encode("utf-16-le")) // 2
