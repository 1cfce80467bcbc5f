"""Approval requests, and each approver's token."""

from collections.abc import Collection
from dataclasses import dataclass, replace
from datetime import datetime
from typing import Any

from sqlalchemy import Column, ForeignKey, Integer, LargeBinary, Table, Text, bindparam, select

from bot.keys import tokens as token_format
from bot.keys.vault import Vault
from bot.rotation.model import Approval, Request
from bot.rotation.people import Actor
from bot.store.rotations import NEWEST, NEWEST_OF_SOME, rotations
from bot.store.schema import Moment, Tx, choice, columns_of, insert, metadata

requests = Table(
    "approval_requests",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("rotation_id", ForeignKey("rotations.id"), nullable=False, index=True),
    Column("fingerprint", Text, nullable=False),
    Column("target", Text, nullable=False),
    Column("host_key", Text),
    Column("issued_at", Moment, nullable=False),
    Column("expires_at", Moment, nullable=False),
    Column("chased_at", Moment),
    Column("voided_at", Moment),
    Column("state", choice(Approval), nullable=False),
    Column("decided_at", Moment),
    Column("decided_by", Text),
    Column("decided_through", Text),
)

tokens = Table(
    "approval_tokens",
    metadata,
    Column("digest", Text, primary_key=True),
    Column("request_id", ForeignKey("approval_requests.id"), nullable=False, index=True),
    Column("person", Text, nullable=False),
    Column("sealed", LargeBinary, nullable=False),
)

_LIVE = select(requests).where(requests.c.voided_at.is_(None))
_LIVE_OF = _LIVE.where(requests.c.rotation_id == bindparam("rotation"))
_LIVE_OF_ALL = _LIVE.where(requests.c.rotation_id.in_(NEWEST))
_LIVE_OF_SOME = _LIVE.where(requests.c.rotation_id.in_(NEWEST_OF_SOME))


@dataclass(frozen=True, slots=True)
class Holder:
    request: int
    person: str


def add(tx: Tx, request: Request) -> Request:
    return replace(request, id=insert(tx, requests, columns_of(request)))


def get(tx: Tx, number: int) -> Request | None:
    row = tx.execute(select(requests).where(requests.c.id == number)).mappings().first()
    return Request(**row) if row else None


def live(tx: Tx, rotation: int) -> Request | None:
    row = tx.execute(_LIVE_OF, {"rotation": rotation}).mappings().first()
    return Request(**row) if row else None


def live_of_latest(tx: Tx, only: Collection[int] | None = None) -> dict[int, Request]:
    query = _LIVE_OF_ALL if only is None else _LIVE_OF_SOME
    rows = tx.execute(query, {"only": list(only or ())}).mappings()
    return {row["rotation_id"]: Request(**row) for row in rows}


def decide(tx: Tx, request: Request, state: Approval, actor: Actor, now: datetime) -> bool:
    """False if another answer changed the request since it was read."""
    unchanged = (requests.c.state == request.state) & requests.c.voided_at.is_(None)
    answer: dict[str, Any] = {"decided_by": actor.name, "decided_through": actor.channel}
    update = requests.update().where(requests.c.id == request.id, unchanged)
    return tx.execute(update.values(state=state, decided_at=now, **answer)).rowcount == 1


def mark_chased(tx: Tx, request: Request, now: datetime) -> None:
    tx.execute(requests.update().where(requests.c.id == request.id).values(chased_at=now))


def void(tx: Tx, rotation: int, now: datetime) -> bool:
    still_live = (requests.c.rotation_id == rotation) & requests.c.voided_at.is_(None)
    return tx.execute(requests.update().where(still_live).values(voided_at=now)).rowcount > 0


def void_all_unused(tx: Tx, now: datetime) -> int:
    unused = select(rotations.c.id).where(rotations.c.activation.is_(None))
    still_live = requests.c.rotation_id.in_(unused) & requests.c.voided_at.is_(None)
    return tx.execute(requests.update().where(still_live).values(voided_at=now)).rowcount


def issue_token(tx: Tx, vault: Vault, holder: Holder, now: datetime) -> None:
    token = token_format.new_token(now)
    digest = token_format.digest(token)
    sealed = vault.seal(token.encode(), digest)
    row = {"digest": digest, "request_id": holder.request, "person": holder.person}
    tx.execute(tokens.insert(), row | {"sealed": sealed})


def token_of(tx: Tx, vault: Vault, holder: Holder) -> str | None:
    theirs = (tokens.c.request_id == holder.request) & (tokens.c.person == holder.person)
    row = tx.execute(select(tokens).where(theirs)).first()
    return vault.open(row.sealed, row.digest).decode() if row else None


def holder_of(tx: Tx, token: str) -> Holder | None:
    row = tx.execute(select(tokens).where(tokens.c.digest == token_format.digest(token))).first()
    return Holder(row.request_id, row.person) if row else None
