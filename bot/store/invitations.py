"""The calendar entries that we have sent, so that they can be moved and cancelled in place."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Boolean, Column, ForeignKey, Integer, Table, Text, bindparam, select

from bot.rotation.effects import Occasion
from bot.store.schema import Moment, Tx, columns_of, metadata

invitations = Table(
    "invitations",
    metadata,
    Column("uid", Text, primary_key=True),
    Column("connection_id", ForeignKey("connections.id"), nullable=False, index=True),
    Column("occasion", Text, nullable=False),
    Column("sequence", Integer, nullable=False),
    Column("at", Moment, nullable=False),
    Column("cancelled", Boolean, nullable=False),
)

_OF_CONNECTION = select(invitations).where(invitations.c.connection_id == bindparam("number"))


@dataclass(frozen=True, slots=True)
class Sent:
    uid: str
    connection_id: int
    occasion: Occasion
    sequence: int
    at: datetime
    cancelled: bool


def of_connection(tx: Tx, connection: int) -> dict[str, Sent]:
    return {row.uid: Sent(*row) for row in tx.execute(_OF_CONNECTION, {"number": connection})}


def put(tx: Tx, sent: Sent) -> None:
    tx.execute(invitations.delete().where(invitations.c.uid == sent.uid))
    tx.execute(invitations.insert(), columns_of(sent))
