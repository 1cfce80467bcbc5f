"""Stored actions that wait for a click: the one way to ask an operator."""

from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import Any

from sqlalchemy import Column, ForeignKey, Integer, Table, Text, bindparam, select

from bot.rotation.actions import Action
from bot.rotation.replies import Reply
from bot.store.schema import Moment, Packed, Tx, columns_of, insert, metadata

proposals = Table(
    "proposals",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("reason", Text, nullable=False),
    Column("key", Text, nullable=False),
    Column("actions", Packed(tuple[Action, ...]), nullable=False),
    Column("facts", Packed(dict[str, Any]), nullable=False),
    Column("reply", Packed(Reply)),
    Column("connection_id", ForeignKey("connections.id"), index=True),
    Column("rotation_id", ForeignKey("rotations.id"), index=True),
    Column("proposer", Text),
    Column("asked_at", Moment, nullable=False),
    Column("closed_at", Moment, index=True),
    Column("closed_by", Text),
    Column("outcome", Text),
)
_c = proposals.c


@dataclass(frozen=True, slots=True, kw_only=True)
class Proposal:
    id: int = 0
    reason: str  # Its question is the text `proposal.<reason>`.
    key: str  # One open proposal for each key: a newer one takes its place.
    actions: tuple[Action, ...]
    facts: dict[str, Any] = field(default_factory=dict)
    reply: Reply | None = None
    connection_id: int | None = None
    rotation_id: int | None = None  # Withdrawn when this rotation moves on.
    proposer: str | None = None
    asked_at: datetime
    closed_at: datetime | None = None
    closed_by: str | None = None
    outcome: str | None = None  # `accepted`, `rejected` or `withdrawn`.


_IS_OPEN = _c.closed_at.is_(None)
_REASONS = select(_c.connection_id, _c.reason).where(_IS_OPEN)
_REASONS_OF = _REASONS.where(_c.connection_id == bindparam("number"))


def add(tx: Tx, proposal: Proposal) -> Proposal:
    return replace(proposal, id=insert(tx, proposals, columns_of(proposal)))


def get(tx: Tx, number: int) -> Proposal | None:
    row = tx.execute(select(proposals).where(_c.id == number)).mappings().first()
    return Proposal(**row) if row else None


def open_with_key(tx: Tx, key: str) -> Proposal | None:
    row = tx.execute(select(proposals).where(_IS_OPEN, _c.key == key)).mappings().first()
    return Proposal(**row) if row else None


def all_open(tx: Tx) -> list[Proposal]:
    rows = tx.execute(select(proposals).where(_IS_OPEN).order_by(_c.id)).mappings()
    return [Proposal(**row) for row in rows]


def open_reasons(tx: Tx, connection: int | None = None) -> dict[int, frozenset[str]]:
    reasons: dict[int, frozenset[str]] = {}
    for number, reason in tx.execute(
        _REASONS_OF if connection else _REASONS, {"number": connection}
    ):
        reasons[number] = reasons.get(number, frozenset()) | {reason}
    return reasons


def close(tx: Tx, number: int, outcome: str, by: str | None, now: datetime) -> bool:
    """False if it was closed already."""
    update = proposals.update().where(_c.id == number, _IS_OPEN)
    return tx.execute(update.values(closed_at=now, closed_by=by, outcome=outcome)).rowcount == 1


def withdraw_for(tx: Tx, rotation: int, now: datetime, reason: str | None = None) -> None:
    update = proposals.update().where(_c.rotation_id == rotation, _IS_OPEN)
    update = update.where(_c.reason == reason) if reason else update
    tx.execute(update.values(closed_at=now, outcome="withdrawn"))


def withdraw_about(tx: Tx, connection: int, now: datetime) -> None:
    update = proposals.update().where(_c.connection_id == connection, _IS_OPEN)
    tx.execute(update.values(closed_at=now, outcome="withdrawn"))


def purge(tx: Tx, before: datetime) -> None:
    """Only the partner's words go."""
    quoting = (_c.closed_at < before) & _c.reply.is_not(None)
    tx.execute(proposals.update().where(quoting).values(reply=None))
