"""Every mail that reached the mailbox, and what became of it."""

from collections.abc import Collection
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import (
    Boolean,
    Column,
    ForeignKey,
    Integer,
    LargeBinary,
    Table,
    Text,
    bindparam,
    func,
    select,
)

from bot.keys.vault import Vault
from bot.store.schema import Moment, Tx, metadata

PIECE_BYTES = 2**19
PARKED = "parked"  # In place of a rule: handling it crashed.
UNREADABLE = "unreadable"  # Past the limits, so only its place and its hash are kept.

inbox = Table(
    "inbox",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("place", Text, nullable=False),
    Column("junk", Boolean, nullable=False),
    Column("key_cut", Boolean, nullable=False),  # It came with a private key.
    Column("digest", Text, nullable=False, index=True),  # SHA-256 of the mail as it came.
    Column("received_at", Moment, nullable=False, index=True),
    Column("rule", Text, index=True),  # None until it is handled.
    Column("gist", Text, index=True),  # The same for two copies that came by different routes.
    Column("rotation_id", ForeignKey("rotations.id"), index=True),
    Column("new_text", Text),  # Of a reply, with no secret in it.
)

# In pieces, so that a large mail is written by many short transactions and holds up nobody.
pieces = Table(
    "inbox_pieces",
    metadata,
    Column("name", Text, primary_key=True),
    Column("digest", Text, nullable=False, index=True),
    Column("stored_at", Moment, nullable=False, index=True),
    Column("sealed", LargeBinary, nullable=False),
)
_c = inbox.c


@dataclass(frozen=True, slots=True)
class Received:
    id: int
    place: str  # Folder, UIDVALIDITY and UID, as in an IMAP URL (RFC 5092).
    junk: bool
    key_cut: bool
    digest: str
    received_at: datetime
    rule: str | None
    rotation_id: int | None


_RECEIVED = select(*(_c[name] for name in Received.__dataclass_fields__)).order_by(_c.id)
_UPDATE = inbox.update().where(_c.id == bindparam("number"))
_HAS_GIST = select(_c.id).where(_c.gist == bindparam("wanted")).limit(1)
_UPDATE_PIECE = pieces.update().where(pieces.c.name == bindparam("piece"))


def add(
    tx: Tx,
    place: str,
    digest: str,
    now: datetime,
    rule: str | None = None,
    *,
    junk: bool,
    key_cut: bool = False,
) -> None:
    row = {"place": place, "junk": junk, "digest": digest, "received_at": now, "rule": rule}
    tx.execute(inbox.insert(), row | {"key_cut": key_cut})


def put_piece(tx: Tx, vault: Vault, digest: str, mail: bytes, offset: int, now: datetime) -> None:
    """Safe to repeat, as after a crash halfway through a large mail."""
    name = f"{digest}:{offset:09}"
    sealed = vault.seal(mail[offset : offset + PIECE_BYTES], name)
    row = {"stored_at": now, "sealed": sealed}
    if not tx.execute(_UPDATE_PIECE, {"piece": name, **row}).rowcount:
        tx.execute(pieces.insert(), {"name": name, "digest": digest, **row})


def content(tx: Tx, vault: Vault, mail: Received) -> bytes:
    """With no private key, but with any approval token. Empty once purged, or if never kept."""
    query = select(pieces).where(pieces.c.digest == mail.digest).order_by(pieces.c.name)
    return b"".join(vault.open(piece.sealed, piece.name) for piece in tx.execute(query))


def already_have(tx: Tx, digests: Collection[str]) -> set[str]:
    """A parked mail does not count: putting it back in the mailbox tries it again."""
    query = select(_c.digest).where(_c.digest.in_(digests), _c.rule.is_distinct_from(PARKED))
    return set(tx.scalars(query))


def has_gist(tx: Tx, gist: str) -> bool:
    return tx.scalar(_HAS_GIST, {"wanted": gist}) is not None


def waiting(tx: Tx, limit: int) -> list[Received]:
    return [Received(*row) for row in tx.execute(_RECEIVED.where(_c.rule.is_(None)).limit(limit))]


def settle(tx: Tx, number: int, rule: str, **found: str | int | None) -> None:
    tx.execute(_UPDATE, {"number": number, "rule": rule, **found})


def new_text(tx: Tx, number: int) -> str | None:
    """None once purged."""
    text: str | None = tx.scalar(select(_c.new_text).where(_c.id == number))
    return text


def tie(tx: Tx, number: int, rotation: int) -> None:
    tx.execute(_UPDATE, {"number": number, "rotation_id": rotation})


def of_rotation(tx: Tx, rotation: int) -> list[Received]:
    """The partner's mails, bounces and approvers' answers, oldest first."""
    return [Received(*row) for row in tx.execute(_RECEIVED.where(_c.rotation_id == rotation))]


def count_by_rule(tx: Tx) -> dict[str | None, int]:
    rows = tx.execute(select(_c.rule, func.count()).group_by(_c.rule))
    return {rule: count for rule, count in rows}  # noqa: C416


def purge(tx: Tx, before: datetime) -> None:
    """Places and hashes stay, so that a mail which is read again is still known."""
    old = (_c.received_at < before) & _c.new_text.is_not(None)
    tx.execute(inbox.update().where(old).values(new_text=None))
    needed = select(_c.digest).where(_c.rule.is_(None))
    tx.execute(pieces.delete().where(pieces.c.stored_at < before, pieces.c.digest.not_in(needed)))
