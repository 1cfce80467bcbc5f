"""The hash-chained record of all that happened: event codes and canonical JSON, no sentences."""

import hashlib
import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from pydantic_core import to_jsonable_python
from sqlalchemy import Column, Executable, Integer, Table, Text, bindparam, select

from bot.keys.redact import redact
from bot.rotation.people import Actor
from bot.store.schema import Moment, Tx, metadata

journal = Table(
    "journal",
    metadata,
    Column("seq", Integer, primary_key=True, autoincrement=False),
    Column("at", Moment, nullable=False),
    Column("actor", Text, nullable=False),
    Column("channel", Text, nullable=False),
    Column("event", Text, nullable=False),
    Column("connection_id", Integer, index=True),
    Column("rotation_id", Integer),
    Column("facts_json", Text, nullable=False),
    Column("hash", Text, nullable=False),
)

_HEAD = select(journal.c.seq, journal.c.hash).order_by(journal.c.seq.desc()).limit(1)
_LATER = journal.c.seq > bindparam("seq")
_CONCERNED = select(journal.c.connection_id).where(_LATER)
_ENTRIES = select(journal).order_by(journal.c.seq).execution_options(yield_per=1000)
_AFTER = _ENTRIES.where(_LATER)
_OF_KINDS = _AFTER.where(journal.c.event.in_(bindparam("events")))
_OF_CONNECTION = _ENTRIES.where(journal.c.connection_id == bindparam("number"))


@dataclass(frozen=True, slots=True)
class Event:
    code: str  # Its sentence is the text `journal.<code>`, or `<code>` if that has a topic.
    connection_id: int | None
    rotation_id: int | None
    facts: Mapping[str, object]


@dataclass(frozen=True, slots=True)
class Head:
    seq: int = 0
    hash: str = "0" * 64


@dataclass(frozen=True, slots=True)
class Entry:
    seq: int
    at: datetime
    actor: str
    channel: str
    event: str
    connection_id: int | None
    rotation_id: int | None
    facts_json: str
    hash: str

    @property
    def facts(self) -> dict[str, Any]:
        facts: dict[str, Any] = json.loads(self.facts_json)
        return facts

    @property
    def body(self) -> str:
        return _body({name: getattr(self, name) for name in _SIGNED})


_SIGNED = [column.name for column in journal.c if column.name != "hash"]
_canonical = json.JSONEncoder(sort_keys=True, separators=(",", ":")).encode


def _body(row: Mapping[str, Any]) -> str:
    return _canonical({**row, "at": row["at"].astimezone(UTC).isoformat(timespec="microseconds")})


def digest(body: str) -> str:
    return hashlib.sha256(body.encode()).hexdigest()


def link(previous: str, body_digest: str) -> str:
    """Over a digest, so that an archive can show the chain without other partners' entries."""
    return digest(previous + body_digest)


def without_secrets(value: Any) -> Any:
    match value:
        case str():
            return redact(value)
        case dict():
            return {key: without_secrets(item) for key, item in value.items()}
        case list():
            return [*map(without_secrets, value)]
    return value


def head(tx: Tx) -> Head:
    return Head(*(tx.execute(_HEAD).first() or ()))


def append(tx: Tx, events: Sequence[Event], actor: Actor, now: datetime) -> None:
    last, rows = head(tx), []
    for event in events:
        row = {
            "seq": last.seq + 1,
            "at": now,
            "actor": actor.name,
            "channel": str(actor.channel),
            "event": event.code,
            "connection_id": event.connection_id,
            "rotation_id": event.rotation_id,
            "facts_json": _canonical(without_secrets(to_jsonable_python(event.facts))),
        }
        last = Head(last.seq + 1, link(last.hash, digest(_body(row))))
        rows.append(row | {"hash": last.hash})
    if rows:
        tx.execute(journal.insert(), rows)


def _read(tx: Tx, query: Executable, **values: object) -> Iterator[Entry]:
    return (Entry(*row) for row in tx.execute(query, values))


def after(tx: Tx, seq: int = 0) -> Iterator[Entry]:
    return _read(tx, _AFTER, seq=seq)


def of_kinds(tx: Tx, events: Collection[str], since: int) -> Iterator[Entry]:
    return _read(tx, _OF_KINDS, seq=since, events=list(events))


def concerned(tx: Tx, since: int) -> set[int]:
    """The connections that later entries are about."""
    return set(filter(None, tx.scalars(_CONCERNED, {"seq": since})))


def of_connection(tx: Tx, connection: int) -> list[Entry]:
    return list(_read(tx, _OF_CONNECTION, number=connection))


def first_break(entries: Iterable[Entry]) -> int | None:
    """Where an entry was edited, removed or moved; None if the chain holds."""
    last = Head()
    for entry in entries:
        last = Head(last.seq + 1, link(last.hash, digest(entry.body)))
        if last != Head(entry.seq, entry.hash):
            return last.seq
    return None
