"""Journal entries as sentences."""

from collections.abc import Iterable, Sequence
from typing import Any

from bot.locales.texts import Texts
from bot.store import connections
from bot.store.journal import Entry
from bot.store.work import Work

WEEKLY = ("checked", "target_checked")  # Fifty a year, which would bury the rest.


def sentence(t: Texts, entry: Entry) -> str:
    code = entry.event if "." in entry.event else f"journal.{entry.event}"
    return t(code, actor=actor_name(t, entry.actor), **entry.facts)


def actor_name(t: Texts, name: str) -> str:
    return t(f"common.{name}") if name in ("daemon", "table", "unidentified") else name


def lines(work: Work, t: Texts, entries: Iterable[Entry]) -> list[str]:
    """One line each, with the connection's name. This is how "done" is said everywhere."""
    names: dict[int, str] = {}
    said = []
    for entry in entries:
        if (number := entry.connection_id) and number not in names:
            names[number] = connections.get(work.tx, number).name
        what = sentence(t, entry)
        said.append(t("common.about", name=names[number], what=what) if number else capital(what))
    return said


def worth_reading(entries: Sequence[Entry]) -> list[Entry]:
    """A history, with only the latest of its weekly checks."""
    latest = next((entry for entry in reversed(entries) if entry.event in WEEKLY), None)
    return [entry for entry in entries if entry.event not in WEEKLY or entry is latest]


def capital(text: str) -> str:
    return text[:1].upper() + text[1:]


def as_json(t: Texts, entry: Entry) -> dict[str, Any]:
    return {
        "seq": entry.seq,
        "at": entry.at,
        "actor": entry.actor,
        "channel": entry.channel,
        "event": entry.event,
        "facts": entry.facts,
        "text": sentence(t, entry),
        "hash": entry.hash,
    }
