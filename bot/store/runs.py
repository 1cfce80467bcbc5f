"""The log of the model's work: one row each time a prompt is run, with its retries and tools."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from sqlalchemy import Column, Double, Integer, Table, Text, bindparam, func, select

from bot.store.schema import Moment, Tx, columns_of, metadata

runs = Table(
    "runs",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("at", Moment, nullable=False, index=True),
    Column("trigger", Text, nullable=False),
    Column("person", Text),
    Column("prompt", Text, nullable=False),
    Column("version", Text, nullable=False),
    Column("model", Text, nullable=False),
    Column("decision", Text, nullable=False),
    Column("action", Text, nullable=False),
    Column("outcome", Text, nullable=False),
    Column("detail", Text, nullable=False),
    Column("milliseconds", Integer, nullable=False),
    Column("requests", Integer, nullable=False),
    Column("input_tokens", Integer, nullable=False),
    Column("cached_tokens", Integer, nullable=False),
    Column("output_tokens", Integer, nullable=False),
    Column("cost", Double, nullable=False),
    Column("input", Text),
    Column("output", Text),
)
_c = runs.c


@dataclass(slots=True, kw_only=True)
class Run:
    id: int = 0
    at: datetime
    trigger: str  # `chat`, `mail`, `scan` or `replay`.
    person: str | None = None
    prompt: str
    version: str
    model: str
    decision: str = ""
    action: str = ""  # The journal events that followed.
    outcome: str = "ok"  # Or why it was left to a person: the text `claude.<outcome>`.
    detail: str = ""  # The service's or the validator's error. Never quotes the input.
    milliseconds: int = 0
    requests: int = 0
    input_tokens: int = 0  # All of them, `cached_tokens` included.
    cached_tokens: int = 0
    output_tokens: int = 0
    cost: float = 0  # In dollars.
    input: str | None = None  # The two bodies, until they are purged.
    output: str | None = None


@dataclass(frozen=True, slots=True)
class Total:
    trigger: str
    runs: int
    failed: int
    tokens: int
    cost: float


_INSERT = runs.insert()
_SPENT = select(func.sum(_c.cost)).where(_c.at >= bindparam("since"))


def add_all(tx: Tx, new: Sequence[Run]) -> None:
    tx.execute(_INSERT, [*map(columns_of, new)])


def spent(tx: Tx, since: datetime) -> float:
    return tx.scalar(_SPENT, {"since": since}) or 0.0


def totals(tx: Tx, since: datetime) -> list[Total]:
    failed = func.count().filter(_c.outcome != "ok")
    tokens = func.sum(_c.input_tokens + _c.output_tokens)
    query = select(_c.trigger, func.count(), failed, tokens, func.sum(_c.cost))
    rows = tx.execute(query.where(_c.at >= since).group_by(_c.trigger).order_by(_c.trigger))
    return [Total(*row) for row in rows]


def get(tx: Tx, number: int) -> Run | None:
    row = tx.execute(select(runs).where(_c.id == number)).mappings().first()
    return Run(**row) if row else None


def latest(tx: Tx, limit: int, *, replayable: bool = False) -> list[Run]:
    """Oldest first."""
    query = select(runs).order_by(_c.id.desc()).limit(limit)
    if replayable:
        query = query.where(_c.input.is_not(None), _c.decision != "", _c.trigger != "replay")
    return [Run(**row) for row in tx.execute(query).mappings()][::-1]


def after(tx: Tx, number: int, limit: int = 100) -> list[Run]:
    """Without their bodies, for a copy that leaves the machine."""
    query = select(*(column for column in _c if column.name not in ("input", "output")))
    rows = tx.execute(query.where(_c.id > number).order_by(_c.id).limit(limit))
    return [Run(**row) for row in rows.mappings()]


def purge(tx: Tx, before: datetime) -> None:
    """The output quotes the input, so both go. The figures stay."""
    old = runs.update().where(_c.at < before, _c.input.is_not(None))
    tx.execute(old.values(input=None, output=None))
