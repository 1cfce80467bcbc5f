"""Every key that we made, received or banned. Private halves are sealed under their fingerprint."""

from dataclasses import dataclass
from datetime import datetime
from enum import StrEnum
from typing import Any

from sqlalchemy import Column, ForeignKey, LargeBinary, Table, Text, select

from bot.keys.private import KeyPair
from bot.keys.public import PublicKey
from bot.keys.vault import Vault
from bot.store.connections import connections
from bot.store.schema import Moment, Tx, choice, metadata


class Origin(StrEnum):
    GENERATED = "generated"
    IMPORTED = "imported"
    OFFERED = "offered"  # Found in a mail, and not taken as the partner's yet.
    PARTNER = "partner"
    LEAKED = "leaked"  # Known only because its private half arrived in a mail or a chat.


keys = Table(
    "keys",
    metadata,
    Column("fingerprint", Text, primary_key=True),
    Column("line", Text, nullable=False),
    Column("origin", choice(Origin), nullable=False),
    Column("connection_id", ForeignKey("connections.id"), index=True),
    Column("sealed", LargeBinary),
    Column("created_at", Moment, nullable=False),
    Column("activated_at", Moment),
    Column("retired_at", Moment),
    Column("banned_at", Moment),
)


@dataclass(frozen=True, slots=True)
class Key:
    fingerprint: str
    line: str
    origin: Origin
    connection_id: int | None
    created_at: datetime
    activated_at: datetime | None
    retired_at: datetime | None
    banned_at: datetime | None
    held: bool  # We have its private half.

    @property
    def public(self) -> PublicKey:
        return PublicKey.from_line(self.line)


_ALL = select(*(c for c in keys.c if c.name != "sealed"), keys.c.sealed.is_not(None).label("held"))


def add(
    tx: Tx,
    vault: Vault,
    key: KeyPair | PublicKey,
    origin: Origin,
    connection: int | None,
    now: datetime,
) -> None:
    public = key.public if isinstance(key, KeyPair) else key
    sealed = vault.seal(key.private, public.fingerprint) if isinstance(key, KeyPair) else None
    row = {"fingerprint": public.fingerprint, "line": public.line, "sealed": sealed}
    tx.execute(keys.insert().values(origin=origin, connection_id=connection, created_at=now, **row))


def change(tx: Tx, fingerprint: str, **facts: Any) -> None:
    tx.execute(keys.update().where(keys.c.fingerprint == fingerprint).values(facts))


def retire(tx: Tx, fingerprint: str, now: datetime) -> None:
    """Destroys the private half. The public half stays, so that it is never accepted again."""
    change(tx, fingerprint, retired_at=now, sealed=None)


def find(tx: Tx, fingerprint: str | None) -> Key | None:
    row = tx.execute(_ALL.where(keys.c.fingerprint == fingerprint)).mappings().first()
    return Key(**row) if row else None


def register(tx: Tx, connection: int | None = None) -> list[Key]:
    query = _ALL if connection is None else _ALL.where(keys.c.connection_id == connection)
    return [Key(**row) for row in tx.execute(query.order_by(keys.c.created_at)).mappings()]


def alive_since(tx: Tx, since: datetime) -> list[Key]:
    """The register without the keys that were retired before then."""
    alive = keys.c.retired_at.is_(None) | (keys.c.retired_at >= since)
    query = _ALL.where(alive | keys.c.fingerprint.in_(select(connections.c.active_key)))
    return [Key(**row) for row in tx.execute(query.order_by(keys.c.created_at)).mappings()]


def pair(tx: Tx, vault: Vault, fingerprint: str | None) -> KeyPair | None:
    row = tx.execute(select(keys).where(keys.c.fingerprint == fingerprint)).first()
    if row is None or row.sealed is None:
        return None
    return KeyPair(PublicKey.from_line(row.line), vault.open(row.sealed, row.fingerprint))
