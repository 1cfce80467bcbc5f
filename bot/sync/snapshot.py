"""The table as just read."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import date
from enum import StrEnum
from typing import Any

from pydantic import TypeAdapter
from pydantic_core import to_jsonable_python

from bot.config import Settings
from bot.store import links, marks
from bot.store.work import Work
from bot.sync import notes
from bot.tables import cells, rows
from bot.tables.airtable import Record
from bot.tables.layout import Layout
from bot.tables.rows import Row

_LAYOUT = "airtable_layout"
_LAYOUTS = TypeAdapter(Layout)


@dataclass(frozen=True, slots=True)
class Snapshot:
    layout: Layout
    rows: dict[str, Row]  # By record id.
    notes: dict[str, str]  # Whole cells, with our lines.


def take(layout: Layout, records: Sequence[Record], settings: Settings) -> Snapshot:
    columns = layout.columns
    lines: rows.Lines = []
    whole_notes = {}
    for record in records:
        line = {name: _flat(record.cells.get(column.id)) for name, column in columns.items()}
        if line.get("notes"):
            whole_notes[record.id] = text = str(line["notes"])
            line["notes"] = notes.typed(text)
        line = {name: cells.tidy(cell) for name, cell in line.items()}
        name = line.get("partner")
        lines.append((name[:120] if isinstance(name, str) else record.id, line))
    layout = replace(layout, orders=rows.proven_orders(lines) | layout.orders)
    headings = {name: column.name for name, column in columns.items()}
    read = rows.read(lines, headings, layout.orders, settings)
    return Snapshot(layout, {r.id: row for r, row in zip(records, read, strict=True)}, whole_notes)


def _flat(cell: Any) -> object:
    """A lookup gives a list, which may hold a formula's error."""
    if not isinstance(cell, list):
        return cell
    return next((one for one in cell if isinstance(one, dict)), "; ".join(map(str, cell)))


def plain(value: Any) -> Any:
    """As stored and compared: JSON."""
    if isinstance(value, tuple):
        return list(value)
    return str(value) if isinstance(value, date | StrEnum) else value


def known_layout(work: Work) -> Layout | None:
    stored = marks.get(work.tx, _LAYOUT)
    return _LAYOUTS.validate_python(stored) if stored else None


def keep_layout(work: Work, layout: Layout) -> None:
    earlier = known_layout(work)
    if earlier and earlier.table != layout.table:  # Its rows were another table's.
        links.remove(work.tx, [link.record for link in links.each(work.tx)])
    marks.put(work.tx, _LAYOUT, to_jsonable_python(layout))
