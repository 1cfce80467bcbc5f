"""Every login that we tried on a partner's server."""

from datetime import datetime

from sqlalchemy import Column, Integer, Table, Text, select

from bot.rotation.logins import Login, PastLogin
from bot.rotation.model import Connection
from bot.store.schema import Moment, Tx, choice, metadata

logins = Table(
    "logins",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("account", Text, nullable=False, index=True),
    Column("at", Moment, nullable=False),
    Column("result", choice(Login), nullable=False),
)


def account_of(connection: Connection) -> str:
    """What a partner locks: connections that share it share one budget."""
    return f"{connection.account}@{connection.host}".lower()


def add(tx: Tx, connection: Connection, result: Login, now: datetime) -> None:
    theirs = logins.c.account == account_of(connection)
    if result is Login.WORKS:  # The budget counts from the last success.
        tx.execute(logins.delete().where(theirs))
    tx.execute(logins.insert().values(account=account_of(connection), at=now, result=result))


def history(tx: Tx, connection: Connection) -> list[PastLogin]:
    query = select(logins.c.at, logins.c.result).where(logins.c.account == account_of(connection))
    return [PastLogin(*row) for row in tx.execute(query.order_by(logins.c.id.desc()))]


def purge(tx: Tx, before: datetime) -> None:
    tx.execute(logins.delete().where(logins.c.at < before))
