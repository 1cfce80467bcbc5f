"""Effects that are owed. A row stays until the other side has accepted it, or it is moot."""

import secrets
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Boolean, Column, Integer, Table, Text, bindparam, func, select

from bot.rotation.effects import Effect, Lane
from bot.store.marks import marks
from bot.store.schema import Moment, Packed, Tx, metadata

PAUSE = "paused"  # While this mark stands, nothing reaches a partner or a target.

outbox = Table(
    "outbox",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("key", Text, nullable=False, unique=True),
    Column("lane", Text, nullable=False, index=True),
    Column("serial", Text, nullable=False),
    Column("background", Boolean, nullable=False),
    Column("connection_id", Integer),
    Column("effect", Packed(Effect), nullable=False),
    Column("nonce", Text, nullable=False),
    Column("queued_at", Moment, nullable=False),
    Column("not_before", Moment, nullable=False),
    Column("attempts", Integer, nullable=False, default=0),
    Column("claimed", Boolean, nullable=False, default=False, index=True),
    Column("interrupted", Boolean, nullable=False, default=False),
    Column("error", Text),
)
_c = outbox.c


@dataclass(frozen=True, slots=True)
class Owed:
    id: int
    effect: Effect
    connection_id: int | None
    nonce: str  # Fixed when queued, so that a resent mail keeps its Message-ID.
    queued_at: datetime
    attempts: int
    interrupted: bool  # An earlier attempt may have had its effect.
    error: str | None


@dataclass(frozen=True, slots=True)
class Backlog:
    lane: str
    count: int
    oldest: datetime


_OWED = select(*(_c[name] for name in Owed.__dataclass_fields__))
_PAUSED = select(marks.c.name).where(marks.c.name == PAUSE).exists()
_IS_DUE = (
    ~_c.claimed & (_c.not_before <= bindparam("now")) & (_c.connection_id.is_(None) | ~_PAUSED)
)
_BUSY = select(_c.lane + _c.serial).where(_c.claimed).correlate(None)
_NEXT = (
    _OWED.where(_c.lane == bindparam("wanted"), _IS_DUE, (_c.lane + _c.serial).not_in(_BUSY))
    .order_by(_c.background, _c.id)
    .limit(1)
)
_DUE_LANES = select(_c.lane).where(_IS_DUE).distinct()
_HAS_KEY = select(_c.id).where(_c.key == bindparam("wanted"))
_UPDATE = outbox.update().where(_c.id == bindparam("number"))


def queue(
    tx: Tx,
    effect: Effect,
    now: datetime,
    *,
    key: str | None = None,
    connection: int | None = None,
    serial: str = "",
    background: bool = False,
) -> bool:
    """False if `key` is owed already. Rows of one lane that share `serial` never run together."""
    if key and tx.scalar(_HAS_KEY, {"wanted": key}):
        return False
    nonce = secrets.token_hex(16)
    row = {"key": key or nonce, "nonce": nonce, "lane": effect.lane, "effect": effect}
    place = {"serial": serial, "background": background, "connection_id": connection}
    tx.execute(outbox.insert(), {**row, **place, "queued_at": now, "not_before": now})
    return True


def claim(tx: Tx, lane: Lane, now: datetime) -> Owed | None:
    row = tx.execute(_NEXT, {"wanted": lane, "now": now}).first()
    if row is None:
        return None
    tx.execute(_UPDATE, {"number": row.id, "claimed": True})
    return Owed(*row)


def finish(tx: Tx, owed: Owed) -> None:
    tx.execute(outbox.delete().where(_c.id == owed.id, _c.nonce == owed.nonce))


def release(tx: Tx, owed: Owed) -> None:
    tx.execute(_UPDATE, {"number": owed.id, "claimed": False})


def postpone(tx: Tx, owed: Owed, until: datetime, error: str, *, interrupted: bool = False) -> None:
    attempt = {"attempts": owed.attempts + 1, "interrupted": owed.interrupted or interrupted}
    row = {"number": owed.id, "claimed": False, "not_before": until, "error": error}
    tx.execute(_UPDATE, row | attempt)


def recover(tx: Tx, lane: Lane, running: list[int]) -> None:
    """Free the claims that nobody is working on, as after a crash."""
    orphaned = (_c.lane == lane) & _c.claimed & _c.id.not_in(running)
    tx.execute(outbox.update().where(orphaned).values(claimed=False, interrupted=True))


def doubt(tx: Tx, owed: Owed) -> None:
    tx.execute(_UPDATE, {"number": owed.id, "interrupted": True})


def doubt_all(tx: Tx) -> None:
    """Any row of a backup may have had its effect since: a target is asked before it is run."""
    tx.execute(outbox.update().values(claimed=False, interrupted=True))


def due_lanes(tx: Tx, now: datetime) -> list[str]:
    return list(tx.scalars(_DUE_LANES, {"now": now}))


def pending(tx: Tx) -> list[Owed]:
    return [Owed(*row) for row in tx.execute(_OWED.order_by(_c.id))]


def busy_connections(tx: Tx) -> set[int]:
    """Those with a key, a login, a partner's mail or an activation under way."""
    return set(tx.scalars(select(_c.connection_id).where(_c.connection_id.is_not(None))))


def backlog(tx: Tx) -> list[Backlog]:
    query = select(_c.lane, func.count(), func.min(_c.queued_at)).group_by(_c.lane)
    return [Backlog(*row) for row in tx.execute(query)]
