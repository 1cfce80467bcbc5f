"""What each Telegram button means. The button itself carries a token and nothing else."""

import secrets
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Column, Integer, Table, Text, bindparam, select

from bot.rotation.actions import Action
from bot.store.schema import Moment, Packed, Tx, metadata

buttons = Table(
    "buttons",
    metadata,
    Column("token", Text, primary_key=True),
    Column("meaning", Packed(Action | str), nullable=False),
    Column("rotation_id", Integer),
    Column("made_at", Moment, nullable=False),
)
_THAT_ONE = buttons.c.token == bindparam("wanted")
_FIND = select(buttons.c.meaning, buttons.c.rotation_id).where(_THAT_ONE)


@dataclass(frozen=True, slots=True)
class Press:
    meaning: Action | str  # An action, or a line to treat as if it were typed.
    rotation_id: int | None  # The connection's latest rotation when the button was made.


def add_all(tx: Tx, presses: list[Press], now: datetime) -> list[str]:
    tokens = [secrets.token_urlsafe(12) for _ in presses]
    rows = [
        {"token": token, "meaning": press.meaning, "rotation_id": press.rotation_id, "made_at": now}
        for token, press in zip(tokens, presses, strict=True)
    ]
    if rows:
        tx.execute(buttons.insert(), rows)
    return tokens


def find(tx: Tx, token: str) -> Press | None:
    row = tx.execute(_FIND, {"wanted": token}).first()
    return Press(*row) if row else None


def spend(tx: Tx, token: str) -> None:
    tx.execute(buttons.delete().where(_THAT_ONE), {"wanted": token})


def purge(tx: Tx, before: datetime) -> None:
    tx.execute(buttons.delete().where(buttons.c.made_at < before))
