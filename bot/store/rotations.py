"""Rotations, one row each."""

import secrets
from collections.abc import Collection, Sequence
from dataclasses import replace
from datetime import date, datetime
from typing import Any

from sqlalchemy import (
    Boolean,
    Column,
    Date,
    ForeignKey,
    Integer,
    Select,
    Table,
    Text,
    bindparam,
    func,
    select,
)

from bot.rotation.logins import Login
from bot.rotation.model import Basis, Operation, Rotation, Status
from bot.store.connections import connections
from bot.store.schema import Moment, Strings, Tx, choice, columns_of, metadata

rotations = Table(
    "rotations",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("connection_id", ForeignKey("connections.id"), nullable=False, index=True),
    Column("reference", Text, nullable=False, unique=True),
    Column("opened_at", Moment, nullable=False),
    Column("deadline", Date, nullable=False),
    Column("old_expires_on", Date, nullable=False),
    Column("old_key", Text),
    Column("older_keys", Strings, nullable=False),
    Column("new_key", Text),
    Column("compromised", Boolean, nullable=False),
    Column("involved", Strings, nullable=False),
    Column("adopted_as", choice(Status)),
    Column("adoption_asked_at", Moment),
    Column("emailed_at", Moment),
    Column("emailed_to", Strings, nullable=False),
    Column("chased_from", Date),
    Column("stage", Integer, nullable=False),
    Column("reminders", Integer, nullable=False),
    Column("last_mail_at", Moment),
    Column("replied_at", Moment),
    Column("promised_for", Date),
    Column("held_at", Moment),
    Column("single_key_at", Moment),
    Column("last_login", choice(Login)),
    Column("host_key", Text),
    Column("confirmed_at", Moment),
    Column("confirmation", choice(Basis)),
    Column("confirmed_by", Text),
    Column("scheduled_for", Moment),
    Column("operation", choice(Operation)),
    Column("operation_since", Moment),
    Column("operation_by_hand", Boolean, nullable=False),
    Column("activated_at", Moment),
    Column("activation", choice(Basis)),
    Column("release_asked_at", Moment),
    Column("released_at", Moment),
    Column("release", choice(Basis)),
    Column("retired_at", Moment),
    Column("escalated_at", Moment),
    Column("escalation", Text),
    Column("closed_at", Moment, index=True),
    Column("cancelled", Boolean, nullable=False),
)

REFERENCE = r"RLV-[0-9A-Z]{4}-[0-9A-Z]{4}"
_LETTERS = "23456789ABCDEFGHJKMNPQRSTVWXYZ"  # None that can be misread over the phone.
_UPDATE = rotations.update().where(rotations.c.id == bindparam("number"))
_ONE = select(rotations).where(rotations.c.id == bindparam("number"))
_OF_CONNECTION = select(rotations).where(rotations.c.connection_id == bindparam("number"))
_LATEST = _OF_CONNECTION.order_by(rotations.c.id.desc()).limit(1)
# The id of each connection's latest rotation.
NEWEST = select(func.max(rotations.c.id)).group_by(rotations.c.connection_id).correlate(None)
NEWEST_OF_SOME = NEWEST.where(rotations.c.connection_id.in_(bindparam("only")))
_LATEST_OF_ALL = select(rotations).where(rotations.c.id.in_(NEWEST))
_LATEST_OF_SOME = select(rotations).where(rotations.c.id.in_(NEWEST_OF_SOME))


def new_reference() -> str:
    letters = "".join(secrets.choice(_LETTERS) for _ in range(8))
    return f"RLV-{letters[:4]}-{letters[4:]}"


def add_all(tx: Tx, new: Sequence[Rotation]) -> list[Rotation]:
    if not new:
        return []
    insert = rotations.insert().returning(rotations.c.reference, rotations.c.id)
    numbers = {row.reference: row.id for row in tx.execute(insert, [*map(columns_of, new)])}
    return [replace(rotation, id=numbers[rotation.reference]) for rotation in new]


def change(tx: Tx, rotation: Rotation, **facts: Any) -> Rotation:
    """Writes the given facts alone, so that an older snapshot cannot undo a newer write."""
    tx.execute(_UPDATE, {"number": rotation.id, **facts})
    return replace(rotation, **facts)


def _read(tx: Tx, query: Select[Any], **parameters: Any) -> list[Rotation]:
    rows = tx.execute(query, parameters)
    keys = list(rows.keys())
    return [Rotation(**dict(zip(keys, row, strict=True))) for row in rows]


def get(tx: Tx, number: int) -> Rotation:
    return _read(tx, _ONE, number=number)[0]


def with_reference(tx: Tx, reference: str) -> Rotation | None:
    query = select(rotations).where(rotations.c.reference == reference.upper())
    return next(iter(_read(tx, query)), None)


def latest(tx: Tx, connection: int) -> Rotation | None:
    return next(iter(_read(tx, _LATEST, number=connection)), None)


def latest_of_each(tx: Tx, only: Collection[int] | None = None) -> dict[int, Rotation]:
    found = _read(tx, _LATEST_OF_ALL if only is None else _LATEST_OF_SOME, only=list(only or ()))
    return {rotation.connection_id: rotation for rotation in found}


def history(tx: Tx, connection: int | None = None) -> list[Rotation]:
    """Oldest first, for one connection or for all."""
    query = select(rotations) if connection is None else _OF_CONNECTION
    return _read(tx, query.order_by(rotations.c.id), number=connection)


def relevant_since(tx: Tx, since: datetime) -> list[Rotation]:
    """Those activated since then, or that made a key in use, or that banned one. Oldest first."""
    c = rotations.c
    in_use = c.new_key.in_(select(connections.c.active_key)) | c.new_key.is_(None)  # Or unseen.
    query = select(rotations).where((c.activated_at >= since) | in_use | c.compromised)
    return _read(tx, query.order_by(c.id))


def in_play(tx: Tx, expiring_by: date) -> list[int]:
    """The connections that can be waiting for something, or that expire by then."""
    c = connections.c
    rotating = c.id.in_(select(rotations.c.connection_id).where(rotations.c.closed_at.is_(None)))
    troubled = c.trouble.is_not(None) | (c.contacts == ()) | (c.bounced != ())
    return list(tx.scalars(select(c.id).where(rotating | troubled | (c.expires_on <= expiring_by))))


def awaiting_the_clock(tx: Tx) -> list[int]:
    """The connections for which a step can fall due between two scans."""
    c = rotations.c
    query = select(c.connection_id).where(
        c.closed_at.is_(None),
        c.confirmation.is_not(None),
        c.new_key.is_not(None),
        c.activation.is_(None),
        c.escalated_at.is_(None),
    )
    return list(tx.scalars(query))
