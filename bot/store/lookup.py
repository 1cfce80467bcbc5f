"""Connections by a part of their name, without loading them all."""

from dataclasses import dataclass

from sqlalchemy import bindparam, func, literal, select

from bot.store.connections import connections
from bot.store.schema import Tx

_NAME = connections.c.folded_name
_ROWS = select(connections.c.id, _NAME)
_MATCHING = (
    _ROWS.where((literal(" ") + _NAME).like(bindparam("pattern")))
    .order_by(func.length(_NAME), _NAME)
    .limit(bindparam("limit"))
)
_PAGE = select(connections.c.id).order_by(_NAME).offset(bindparam("skip")).limit(bindparam("limit"))
_COUNT = select(func.count()).select_from(connections)


@dataclass(frozen=True, slots=True)
class Match:
    id: int
    folded: str


def matching(tx: Tx, folded: str, limit: int) -> list[Match]:
    """Names with words that begin so, the shortest first. A folded text holds no wildcard."""
    rows = tx.execute(_MATCHING, {"pattern": f"% {folded}%", "limit": limit})
    return [Match(*row) for row in rows]


def count(tx: Tx) -> int:
    return tx.execute(_COUNT).scalar_one()


def in_order(tx: Tx, skip: int, limit: int) -> list[int]:
    return list(tx.scalars(_PAGE, {"skip": skip, "limit": limit}))
