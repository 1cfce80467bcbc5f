"""The rows of the team's table."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import replace
from itertools import batched
from typing import Any

from sqlalchemy import Boolean, Column, Date, Integer, Table, Text, bindparam, func, literal, select

from bot.faults import Refusal
from bot.rotation import names
from bot.rotation.model import Algorithm, Connection, Direction, Language, Protocol
from bot.store.schema import Moment, Strings, Tx, choice, columns_of, metadata

connections = Table(
    "connections",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("partner", Text, nullable=False),
    Column("label", Text, nullable=False),
    Column("folded_name", Text, nullable=False, unique=True),
    Column("expires_on", Date, nullable=False),
    Column("contacts", Strings, nullable=False),
    Column("language", choice(Language)),
    Column("protocol", choice(Protocol), nullable=False),
    Column("direction", choice(Direction), nullable=False),
    Column("host", Text),
    Column("port", Integer, nullable=False),
    Column("account", Text),
    Column("algorithm", choice(Algorithm), nullable=False),
    Column("target", Text),
    Column("test", Boolean, nullable=False),
    Column("window", Text),
    Column("freeze", Text),
    Column("notes", Text, nullable=False),
    Column("active_key", Text),
    Column("host_key", Text),
    Column("bounced", Strings, nullable=False),
    Column("contact_asked_at", Moment),
    Column("contact_replaced_by", Strings, nullable=False),
    Column("next_attempt_on", Date),
    Column("expiry_alerted_on", Date),
    Column("checked_on", Date),
    Column("trouble", Text),
    Column("trouble_since", Moment),
    Column("archived_at", Moment),
)

_BATCH = 250
_ALL = select(*(column for column in connections.c if column.name != "folded_name"))
_ONE = _ALL.where(connections.c.id == bindparam("number"))
_UPDATE = connections.update().where(connections.c.id == bindparam("number"))
_NAME = connections.c.folded_name
_LIVE = connections.c.archived_at.is_(None)
_NAMED = select(connections.c.id).where(bindparam("name") == _NAME)
_MATCHING = (
    select(connections.c.id, _NAME)
    .where((literal(" ") + _NAME).like(bindparam("pattern")))
    .order_by(func.length(_NAME), _NAME)
    .limit(bindparam("limit"))
)
_LISTED = _ALL.order_by(_NAME)
_SOME = _LISTED.where(connections.c.id.in_(bindparam("only")))
_PAGE = (
    select(connections.c.id)
    .where(_LIVE)
    .order_by(_NAME)
    .offset(bindparam("skip"))
    .limit(bindparam("limit"))
)
_COUNT = select(func.count()).select_from(connections).where(_LIVE)


def add_all(tx: Tx, new: Sequence[Connection]) -> list[Connection]:
    if not new:
        return []
    rows = [columns_of(one) | {"folded_name": names.fold(one.name)} for one in new]
    insert = connections.insert().returning(connections.c.folded_name, connections.c.id)
    numbers = {name: number for name, number in tx.execute(insert, rows)}  # noqa: C416
    return [
        replace(one, id=numbers[row["folded_name"]]) for one, row in zip(new, rows, strict=True)
    ]


def change(tx: Tx, connection: Connection, **facts: Any) -> Connection:
    changed = replace(connection, **facts)
    if changed.name != connection.name:
        facts["folded_name"] = names.fold(changed.name)
    tx.execute(_UPDATE, {"number": connection.id, **facts})
    return changed


def get(tx: Tx, number: int) -> Connection:
    row = tx.execute(_ONE, {"number": number}).mappings().first()
    if row is None:
        raise Refusal("refusal.unknown_partner", name=f"#{number}", names=[])
    return Connection(**row)


def everyone(
    tx: Tx, only: Collection[int] | None = None, *, archived: bool = False
) -> list[Connection]:
    """Archived ones are left out, unless they are asked for."""
    if only is None:
        rows = tx.execute(_LISTED if archived else _LISTED.where(_LIVE))
    else:
        rows = tx.execute(_SOME, {"only": list(only)})
    keys = list(rows.keys())
    return [Connection(**dict(zip(keys, row, strict=True))) for row in rows]


def archived(tx: Tx) -> list[Connection]:
    return [Connection(**row) for row in tx.execute(_LISTED.where(~_LIVE)).mappings()]


def count(tx: Tx) -> int:
    return tx.execute(_COUNT).scalar_one()


def numbers(tx: Tx) -> list[int]:
    return list(tx.scalars(select(connections.c.id)))


def in_batches(numbers: Collection[int]) -> Iterator[Sequence[int]]:
    """So that a large table is never in memory at once: Python seldom gives memory back."""
    return batched(sorted(numbers), _BATCH)


def page(tx: Tx, skip: int, limit: int) -> list[int]:
    return list(tx.scalars(_PAGE, {"skip": skip, "limit": limit}))


def with_contact(tx: Tx, address: str) -> list[Connection]:
    mentions = connections.c.contacts.op("LIKE")(bindparam("like", f"%{address}%", type_=Text))
    found = (Connection(**row) for row in tx.execute(_ALL.where(mentions)).mappings())
    return [connection for connection in found if address in connection.contacts]


def host_keys(tx: Tx) -> list[str]:
    return list(tx.scalars(select(connections.c.host_key).where(connections.c.host_key != "")))


def all_names(tx: Tx, only: Collection[int] | None = None) -> dict[int, str]:
    query = select(connections.c.id, connections.c.partner, connections.c.label)
    rows = tx.execute(query if only is None else query.where(connections.c.id.in_(only)))
    return {number: f"{partner} / {label}" if label else partner for number, partner, label in rows}


def named_exactly(tx: Tx, name: str) -> int | None:
    number: int | None = tx.scalar(_NAMED, {"name": names.fold(name)})
    return number


def matching(tx: Tx, folded: str) -> dict[int, str]:
    """Folded names with words that begin so, the shortest first: one more than can be offered."""
    wanted = {"pattern": f"% {folded}%", "limit": names.MAX_CANDIDATES + 1}  # No wildcard is left.
    return {row.id: row.folded_name for row in tx.execute(_MATCHING, wanted)}


def named(tx: Tx, typed: str) -> int:
    return named_exactly(tx, typed) or names.pick(typed, all_names(tx))


def of_partner(tx: Tx, typed: str) -> list[int]:
    """For reading: all the connections of a partner named in full, or else the one meant."""
    wanted = names.fold(typed)
    begins = _NAME.startswith(wanted, autoescape=True)
    rows = tx.execute(select(connections.c.id, connections.c.partner).where(begins))
    theirs = [number for number, partner in rows if names.fold(partner) == wanted]
    return sorted(theirs) or [named(tx, typed)]


def partners(tx: Tx) -> list[str]:
    """Each as many times as it has connections."""
    return list(tx.scalars(select(connections.c.partner)))
