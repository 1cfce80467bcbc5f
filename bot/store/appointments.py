"""Actions that someone asked to have carried out later."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Column, Integer, Table, select

from bot.rotation.actions import Action
from bot.rotation.people import Actor
from bot.store.schema import Moment, Packed, Tx, insert, metadata

appointments = Table(
    "appointments",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", Moment, nullable=False),
    Column("action", Packed(Action), nullable=False),
    Column("actor", Packed(Actor), nullable=False),
    sqlite_autoincrement=True,  # A stale "cancel 3" must not hit a newer number 3.
)


@dataclass(frozen=True, slots=True)
class Appointment:
    id: int
    at: datetime
    action: Action
    actor: Actor


def add(tx: Tx, at: datetime, action: Action, actor: Actor) -> int:
    return insert(tx, appointments, {"at": at, "action": action, "actor": actor})


def remove(tx: Tx, number: int) -> bool:
    return tx.execute(appointments.delete().where(appointments.c.id == number)).rowcount == 1


def upcoming(tx: Tx, until: datetime | None = None) -> list[Appointment]:
    query = select(appointments).order_by(appointments.c.at)
    rows = tx.execute(query.where(appointments.c.at <= until) if until else query)
    return [Appointment(*row) for row in rows]
