"""Small named values: the day of the last scan, cursors, outages."""

from typing import Any

from sqlalchemy import JSON, Column, Table, Text, bindparam, select

from bot.store.schema import Tx, metadata

marks = Table(
    "marks",
    metadata,
    Column("name", Text, primary_key=True),
    Column("value", JSON, nullable=False),
)

_GET = select(marks.c.value).where(marks.c.name == bindparam("mark"))
_UPDATE = marks.update().where(marks.c.name == bindparam("mark"))


def get(tx: Tx, name: str) -> Any:
    return tx.scalar(_GET, {"mark": name})


def put(tx: Tx, name: str, value: Any) -> None:
    if not tx.execute(_UPDATE, {"mark": name, "value": value}).rowcount:
        tx.execute(marks.insert(), {"name": name, "value": value})


def remove(tx: Tx, name: str) -> None:
    tx.execute(marks.delete().where(marks.c.name == name))


def starting_with(tx: Tx, prefix: str) -> dict[str, Any]:
    rows = tx.execute(select(marks).where(marks.c.name.startswith(prefix, autoescape=True)))
    return {row.name.removeprefix(prefix): row.value for row in rows}
