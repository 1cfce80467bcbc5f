"""The answer to a chat message: the model's words, then what code alone can vouch for."""

from itertools import islice

from bot.locales.texts import Texts
from bot.store import connections, inbox, journal
from bot.store.journal import Entry
from bot.store.memory import Turn
from bot.store.work import Work
from bot.views import journal as journal_view
from bot.views import status
from bot.views.message import MAX_LISTED, Message, paragraphs, section, shortened

_QUOTE_ROOM = 1500


def answer(work: Work, t: Texts, turn: Turn, aside: str = "") -> Message:
    """It always ends with the journal's word, so that a false "I sent it" shows."""
    title, _, rest = turn.answer.partition("\n\n")
    shown = [_VIEWS[view](work, t, connection) for view, connection in turn.shown]
    return Message(title, paragraphs(rest, *shown, aside, _changes(work, t, turn)))


def _changes(work: Work, t: Texts, turn: Turn) -> str:
    if turn.entries is None:
        return t("claude.unchanged")
    after, last = turn.entries
    entries = list(islice(journal.after(work.tx, after), min(last - after, MAX_LISTED)))
    return section(t, t("claude.changed"), journal_view.lines(work, t, entries), last - after)


def _status(work: Work, t: Texts, connection: int) -> str:
    return status.detail(work, t, work.case(connection)).text


def _history(work: Work, t: Texts, connection: int) -> str:
    lines = [
        t("common.about", name=t.moment(entry.at), what=journal_view.sentence(t, entry))
        for entry in journal.of_connection(work.tx, connection)[-MAX_LISTED:]
    ]
    return section(t, connections.get(work.tx, connection).name, lines)


def last_reply(work: Work, connection: int) -> Entry | None:
    entries = reversed(journal.of_connection(work.tx, connection))
    return next((entry for entry in entries if entry.event == "reply"), None)


def _last_reply(work: Work, t: Texts, connection: int) -> str:
    name = connections.get(work.tx, connection).name
    if (entry := last_reply(work, connection)) is None:
        return t("claude.no_reply", name=name)
    text = inbox.new_text(work.tx, entry.facts["mail"]) or ""
    heading = f"{name}, {t.moment(entry.at)}, {journal_view.sentence(t, entry)}"
    return "\n".join(
        [heading, *(f"> {line}" for line in shortened(text, _QUOTE_ROOM).splitlines())]
    )


_VIEWS = {"status": _status, "history": _history, "last_reply": _last_reply}
