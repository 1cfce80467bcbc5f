"""Which Airtable column holds which field: recognised by name once, then followed by id."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime, time
from typing import Any

from bot.config import Settings
from bot.faults import Refusal
from bot.rotation.names import fold
from bot.tables import cells, columns
from bot.tables.dates import Order
from bot.tables.rows import Fault

_TEXT = frozenset({"singleLineText", "multilineText", "richText", "email", "url"})
_READ_ONLY = frozenset({"formula", "rollup", "multipleLookupValues", "multipleSelects"})
_NUMBERS = ("reminders", "port")
_EXPECTED = (*columns.REQUIRED, "contacts", "status")


@dataclass(frozen=True, slots=True)
class Column:
    id: str
    name: str
    type: str
    choices: tuple[str, ...] = ()

    @property
    def key(self) -> str:
        """What was last seen in a column says nothing once it is replaced or retyped."""
        return f"{self.id}:{self.type}"

    def suits(self, name: str) -> bool:
        if name == "notes":
            return self.type in ("multilineText", "richText")
        own = ("date", "dateTime") if name in columns.DATES else ("singleSelect",)
        other = "checkbox" if name == "test" else "number" if name in _NUMBERS else None
        return self.type in (*_TEXT, *_READ_ONLY, *own, other)

    def cell(self, name: str, value: Any, settings: Settings) -> Any:
        """What to send for a value. Airtable is never asked to convert it."""
        if self.type in _READ_ONLY:
            raise Refusal("airtable.read_only")
        if self.type == "checkbox":
            return value
        if (cell := cells.write(name, value, settings.language)) is None:
            return None
        if self.type == "dateTime" and isinstance(cell, date):
            return datetime.combine(cell, time(12), settings.timezone).isoformat()
        if self.type == "singleSelect" and str(cell) not in self.choices:
            alike = (c for c in self.choices if cells.choice(name, c) == value)
            if (cell := next(alike, None)) is None:
                option = cells.write(name, value, settings.language)
                raise Refusal("airtable.no_option", option=option)
        return cell if self.type == "number" else str(cell)


@dataclass(frozen=True, slots=True)
class Layout:
    source: str  # The base and the table that the settings named.
    table: str
    followed: dict[str, Column]  # By field, as last seen sound.
    broken: dict[str, Fault] = field(default_factory=dict)  # Neither read nor written.
    ids: frozenset[str] = frozenset()  # Of every column, ours or not.
    # For dates kept as text. Remembered, since the cell that proved it may be rewritten.
    orders: dict[str, Order] = field(default_factory=dict)

    @property
    def columns(self) -> dict[str, Column]:
        return {name: column for name, column in self.followed.items() if name not in self.broken}

    @property
    def takes_new_rows(self) -> bool:
        """A column that cannot be read must not pass for an empty one."""
        return not self.broken and all(name in self.followed for name in columns.REQUIRED)

    def lacks(self, names: Sequence[str]) -> list[str]:
        return [name for name in names if name not in self.followed | self.broken]

    def faults(self, settings: Settings) -> list[Fault]:
        renamed = settings.table.columns
        absent = (columns.heading(n, settings.language, renamed) for n in self.lacks(_EXPECTED))
        return [*self.broken.values(), *(Fault("airtable.no_column", column=n) for n in absent)]


def source(settings: Settings) -> str:
    assert settings.airtable
    return f"{settings.airtable.base_id}/{settings.airtable.table}"


def find(tables: Sequence[dict[str, Any]], *names: str) -> dict[str, Any] | None:
    return next((t for name in names for t in tables if name in (t["id"], t["name"])), None)


def follow(
    tables: Sequence[dict[str, Any]], earlier: Layout | None, settings: Settings
) -> Layout | None:
    """None if the base has no such table."""
    assert settings.airtable
    followed = [earlier.table] if earlier and earlier.source == source(settings) else []
    if (table := find(tables, *followed, settings.airtable.table)) is None:
        return None
    if earlier is None or earlier.table != table["id"]:
        earlier = Layout("", table["id"], {})
    before, present = earlier.followed, columns_of(table)
    layout = Layout(
        source(settings), earlier.table, dict(before), {}, frozenset(present), earlier.orders
    )
    found = _identify(present, before, settings.table.columns)
    for name, was in before.items():
        if name not in found:
            layout.broken[name] = Fault("airtable.no_column", column=was.name)
    for name, column in found.items():
        if name in before and before[name].id == column.id and before[name].type != column.type:
            facts = {"was": before[name].type, "now": column.type}
            layout.broken[name] = Fault("airtable.retyped", facts, column=column.name)
        elif column.suits(name):
            layout.followed[name] = column
        else:
            facts = {"now": column.type, "wanted": definition(name, settings)["type"]}
            layout.broken[name] = Fault("airtable.unsuitable", facts, column=column.name)
    return layout


def _identify(
    present: Mapping[str, Column], before: Mapping[str, Column], renamed: Mapping[str, str]
) -> dict[str, Column]:
    """By the settings, else by id, else by name."""
    by_heading = {fold(column.name): column for column in present.values()}
    found = {n: by_heading[fold(h)] for n, h in renamed.items() if fold(h) in by_heading}
    for name, was in before.items():
        if was.id in present and present[was.id] not in found.values():
            found.setdefault(name, present[was.id])
    free = [column for column in present.values() if column not in found.values()]
    named = columns.recognise([column.name for column in free], renamed)
    return {name: free[position] for name, position in named.items()} | found


def columns_of(table: dict[str, Any]) -> dict[str, Column]:
    return {one["id"]: _column(one) for one in table["fields"]}


def _column(schema: dict[str, Any]) -> Column:
    choices = (schema.get("options") or {}).get("choices", ())
    return Column(schema["id"], schema["name"], schema["type"], tuple(c["name"] for c in choices))


def definition(name: str, settings: Settings) -> dict[str, Any]:
    """A new column, as the schema API takes it."""
    column = {"name": columns.heading(name, settings.language, settings.table.columns)}
    if name in cells.CHOICES:
        words = (cells.word(name, value, settings.language) for value in cells.CHOICES[name])
        choices = [{"name": word} for word in words]
        return {**column, "type": "singleSelect", "options": {"choices": choices}}
    if name in columns.DATES:
        return {**column, "type": "date", "options": {"dateFormat": {"name": "local"}}}
    if name in _NUMBERS:
        return {**column, "type": "number", "options": {"precision": 0}}
    if name == "test":
        return {**column, "type": "checkbox", "options": {"icon": "check", "color": "grayBright"}}
    return {**column, "type": "multilineText" if name == "notes" else "singleLineText"}
