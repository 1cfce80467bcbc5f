"""What each chat said lately. It helps the model follow a conversation, and is never state."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import BigInteger, Column, Integer, Table, Text, bindparam, select

from bot.store.schema import Moment, Packed, Tx, columns_of, metadata

MAX_TURNS = 10

turns = Table(
    "chat_turns",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("chat", BigInteger, nullable=False, index=True),
    Column("key", Text, nullable=False),
    Column("at", Moment, nullable=False),
    Column("person", Text, nullable=False),
    Column("said", Text, nullable=False),
    Column("answer", Text, nullable=False),
    Column("about", Packed(tuple[int, ...]), nullable=False),
    Column("shown", Packed(tuple[tuple[str, int], ...]), nullable=False),
    Column("entries", Packed(tuple[int, int])),
)
_c = turns.c


@dataclass(frozen=True, slots=True, kw_only=True)
class Turn:
    id: int = 0
    chat: int
    key: str  # Names the incoming message, so that it is acted on once.
    at: datetime
    person: str
    said: str
    answer: str  # The model's words alone: what code adds may quote a partner.
    about: tuple[int, ...] = ()  # The connections that "them" would mean next.
    shown: tuple[tuple[str, int], ...] = ()  # The views that code added, and their subjects.
    entries: tuple[int, int] | None = None  # What it caused: after one entry, up to the other.


_OF_CHAT = _c.chat == bindparam("number")
_RECENT = select(turns).where(_OF_CHAT).order_by(_c.id.desc()).limit(MAX_TURNS)
_INSERT = turns.insert()
_KEPT = _RECENT.with_only_columns(_c.id).correlate(None)
_TRIM = turns.delete().where(_OF_CHAT, _c.id.not_in(_KEPT))


def recent(tx: Tx, chat: int) -> list[Turn]:
    """Newest first."""
    return [Turn(**row) for row in tx.execute(_RECENT, {"number": chat}).mappings()]


def add(tx: Tx, turn: Turn) -> None:
    tx.execute(_INSERT, columns_of(turn))
    tx.execute(_TRIM, {"number": turn.chat})


def clear(tx: Tx, chat: int) -> None:
    tx.execute(turns.delete().where(_c.chat == chat))


def purge(tx: Tx, before: datetime) -> None:
    tx.execute(turns.delete().where(_c.at < before))
