"""The mails that a server accepted about a rotation: its thread, and its approval requests."""

from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Column, ForeignKey, LargeBinary, Table, Text, select

from bot.store.rotations import rotations
from bot.store.schema import Moment, Strings, Tx, columns_of, metadata

APPROVAL_REQUEST = "approval_request"  # The template of the one mail to the team that is kept.

letters = Table(
    "letters",
    metadata,
    Column("message_id", Text, primary_key=True),
    Column("rotation_id", ForeignKey("rotations.id"), nullable=False, index=True),
    Column("template", Text, nullable=False),
    Column("subject", Text, nullable=False),
    Column("recipients", Strings, nullable=False),
    Column("sent_at", Moment, nullable=False, index=True),
    Column("raw", LargeBinary),
)
_TO_PARTNER = letters.c.template != APPROVAL_REQUEST


@dataclass(frozen=True, slots=True)
class Letter:
    message_id: str  # With its angle brackets.
    rotation_id: int
    template: str
    subject: str
    recipients: tuple[str, ...]
    sent_at: datetime
    raw: bytes | None  # None once purged.


def add(tx: Tx, letter: Letter) -> None:
    tx.execute(letters.insert(), columns_of(letter))


def find(tx: Tx, message_id: str) -> Letter | None:
    row = tx.execute(select(letters).where(letters.c.message_id == message_id)).first()
    return Letter(*row) if row else None


def set_recipients(tx: Tx, message_id: str, recipients: tuple[str, ...]) -> None:
    theirs = letters.c.message_id == message_id
    tx.execute(letters.update().where(theirs).values(recipients=recipients))


def thread(tx: Tx, rotation: int) -> list[Letter]:
    return [one for one in of_rotation(tx, rotation) if one.template != APPROVAL_REQUEST]


def of_rotation(tx: Tx, rotation: int) -> list[Letter]:
    query = select(letters).where(letters.c.rotation_id == rotation).order_by(letters.c.sent_at)
    return [Letter(*row) for row in tx.execute(query)]


def rotation_of(tx: Tx, message_id: str) -> int | None:
    query = select(letters.c.rotation_id).where(letters.c.message_id == message_id, _TO_PARTNER)
    return tx.scalars(query).first()


def recipients_since(tx: Tx, since: datetime) -> list[str]:
    sent = tx.scalars(select(letters.c.recipients).where(letters.c.sent_at > since, _TO_PARTNER))
    return [address for recipients in sent for address in recipients]


def purge(tx: Tx, before: datetime) -> None:
    """Only the content goes, and only once its rotation is closed."""
    closed = select(rotations.c.id).where(rotations.c.closed_at.is_not(None))
    old = (letters.c.sent_at < before) & letters.c.rotation_id.in_(closed)
    tx.execute(letters.update().where(old, letters.c.raw.is_not(None)).values(raw=None))
