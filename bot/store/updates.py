"""Telegram's updates. Each is stored, then given its answer, then emptied once that has left."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import BigInteger, Boolean, Column, Integer, Table, Text, bindparam, select

from bot.store.schema import Moment, Tx, metadata

updates = Table(
    "telegram_updates",
    metadata,
    Column("id", Integer, primary_key=True),  # The order of arrival; Telegram's ids can restart.
    Column("update_id", BigInteger, nullable=False, unique=True),
    Column("received_at", Moment, nullable=False),
    Column("content", Text),
    Column("answer", Text),
    Column("restarts", Integer, nullable=False),
    Column("over", Boolean, nullable=False),
)
_c = updates.c
_KNOWN = select(_c.update_id).where(_c.update_id.in_(bindparam("numbers", expanding=True)))
_UPDATE = updates.update().where(_c.update_id == bindparam("number"))


@dataclass(frozen=True, slots=True)
class Unfinished:
    content: str
    answer: str | None
    restarts: int
    received_at: datetime


def add_new(tx: Tx, contents: Mapping[int, str], now: datetime) -> set[int]:
    """Returns the update ids that were not known: a batch comes again until it is confirmed."""
    new = contents.keys() - set(tx.scalars(_KNOWN, {"numbers": list(contents)}))
    rows = [
        {"update_id": number, "content": content, "received_at": now, "restarts": 0, "over": False}
        for number, content in contents.items()
        if number in new
    ]
    if rows:
        tx.execute(updates.insert(), rows)
    return new


def rewrite(tx: Tx, update: int, content: str) -> None:
    tx.execute(_UPDATE, {"number": update, "content": content})


def answer(tx: Tx, update: int, text: str) -> None:
    tx.execute(_UPDATE, {"number": update, "answer": text})


def finish(tx: Tx, update: int, *, parked: bool = False) -> None:
    """What was parked keeps its content, for whoever looks into the fault."""
    emptied = {"answer": None} if parked else {"answer": None, "content": None}
    tx.execute(_UPDATE, {"number": update, "over": True, **emptied})


def count_restart(tx: Tx, update: int) -> None:
    tx.execute(_UPDATE.values(restarts=_c.restarts + 1), {"number": update})


def unfinished(tx: Tx) -> list[Unfinished]:
    query = select(_c.content, _c.answer, _c.restarts, _c.received_at).where(~_c.over)
    return [Unfinished(*row) for row in tx.execute(query.order_by(_c.id))]


def purge(tx: Tx, before: datetime) -> None:
    tx.execute(updates.delete().where(_c.over, _c.received_at < before))
