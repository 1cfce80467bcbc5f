"""Each Airtable row's connection, and its cells as last seen: the base of the three-way merge."""

from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import batched
from typing import Any

from sqlalchemy import JSON, Boolean, Column, ForeignKey, Integer, Table, Text, exists, select

from bot.store.journal import journal
from bot.store.schema import Tx, columns_of, metadata

links = Table(
    "links",
    metadata,
    Column("record", Text, primary_key=True),
    Column("connection_id", ForeignKey("connections.id"), unique=True),
    Column("seen", JSON, nullable=False),
    Column("sent", JSON, nullable=False),
    Column("asked", JSON, nullable=False),
    Column("noted", Integer, nullable=False),
    Column("gone", Boolean, nullable=False),
)
_c = links.c
_ALL = select(links).order_by(_c.connection_id, _c.record)
_CHUNK = 1000  # Databases limit a statement's parameters.


@dataclass(frozen=True, slots=True)
class Link:
    record: str
    connection_id: int | None = None  # None for a new row that needs a click.
    seen: dict[str, Any] = field(default_factory=dict)  # By column key.
    sent: dict[str, Any] = field(default_factory=dict)  # Written, and not known to have arrived.
    asked: dict[str, Any] = field(default_factory=dict)  # What waits for a click, by field.
    noted: int = 0  # The last journal entry that its notes have.
    gone: bool = False  # Its row was deleted, and people were told.


def each(tx: Tx) -> Iterator[Link]:
    return (Link(*row) for row in tx.execute(_ALL.execution_options(yield_per=100)))


def read(tx: Tx, connections: Collection[int]) -> list[Link]:
    return [Link(*row) for row in tx.execute(_ALL.where(_c.connection_id.in_(connections)))]


def put_all(tx: Tx, changed: Sequence[Link]) -> None:
    if changed:
        remove(tx, [link.record for link in changed])
        tx.execute(links.insert(), [*map(columns_of, changed)])


def remove(tx: Tx, records: Sequence[str]) -> None:
    for chunk in batched(records, _CHUNK):
        tx.execute(links.delete().where(_c.record.in_(chunk)))


def unnoted(tx: Tx, among: Collection[int], unless: Collection[str]) -> set[int]:
    """The connections whose notes lack a journal entry, those events aside."""
    j = journal.c
    newer = (j.connection_id == _c.connection_id, j.seq > _c.noted, j.event.not_in(unless))
    query = select(_c.connection_id).where(_c.connection_id.in_(among), exists().where(*newer))
    return set(tx.scalars(query))
