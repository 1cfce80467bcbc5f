"""A table's rows as values, whether they came from a file or from Airtable."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from bot.config import Settings
from bot.faults import Refusal
from bot.rotation.details import EDITABLE
from bot.rotation.progress import STEPS, Progress
from bot.tables import cells, dates
from bot.tables.columns import DATES, REQUIRED

Lines = list[tuple[int | str, dict[str, object]]]  # Each place, with its tidy cells by field.


@dataclass(frozen=True, slots=True)
class Fault:
    """Something wrong in a table, and where. It is put into words for each reader."""

    code: str
    facts: dict[str, Any] = field(default_factory=dict)
    row: int | str | None = None  # A file's row number, or an Airtable row's name.
    column: str | None = None

    @classmethod
    def of(cls, refusal: Refusal, row: int | str | None, column: str | None = None) -> Fault:
        return cls(refusal.code, refusal.facts, row, column)


@dataclass(slots=True)
class Row:
    place: int | str
    values: dict[str, Any]  # Only the cells that are filled and readable.
    faults: dict[str, Fault]  # By field.

    @property
    def fields(self) -> dict[str, Any]:
        return {name: value for name, value in self.values.items() if name in EDITABLE}

    @property
    def progress(self) -> Progress:
        return Progress(**{name: self.values[name] for name in STEPS if name in self.values})

    def faults_as_new(self) -> list[Fault]:
        lacking = (name for name in REQUIRED if name not in self.values | self.faults)
        missing = (Fault("refusal.missing_field", {"field": name}, self.place) for name in lacking)
        return [*self.faults.values(), *missing]


def proven_orders(lines: Lines) -> dict[str, dates.Order]:
    orders = {
        name: dates.commonest(dates.proven_order(line.get(name)) for _, line in lines)
        for name in DATES
    }
    return {name: order for name, order in orders.items() if order}


def read(
    lines: Lines, headings: Mapping[str, str], proven: Mapping[str, dates.Order], settings: Settings
) -> list[Row]:
    usual = settings.table.date_order or dates.commonest(proven.values()) or "day_first"
    rows = []
    for place, line in lines:
        row = Row(place, {}, {})
        for name, cell in line.items():
            if cell is None:
                continue
            order = proven.get(name) or usual
            try:
                if name in DATES and dates.proven_order(cell) not in (None, order):
                    raise Refusal("table.mixed_dates", value=cell, order=order)
                row.values[name] = cells.read(name, cell, order, settings.timezone)
            except Refusal as refusal:
                row.faults[name] = Fault.of(refusal, place, headings[name])
        rows.append(row)
    return rows
