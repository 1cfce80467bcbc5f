"""Writing CSV and xlsx files in which no cell is a formula."""

import csv
import io
from collections.abc import Iterable, Mapping
from datetime import date
from typing import Any

from bot.config import Settings
from bot.faults import Refusal
from bot.rotation.model import Language
from bot.tables import cells, columns
from bot.tables.files import FORMULA

_XLSX_CELL = 32_767
Line = list[str | int | date | None]


def headings(settings: Settings) -> list[str]:
    return [columns.heading(n, settings.language, settings.table.columns) for n in columns.FIELDS]


def _lines(rows: Iterable[Mapping[str, Any]], settings: Settings) -> Iterable[Line]:
    yield [*headings(settings)]
    for row in rows:
        yield [cells.write(name, row[name], settings.language) for name in columns.FIELDS]


def as_csv(rows: Iterable[Mapping[str, Any]], settings: Settings) -> bytes:
    """With the separator and the byte order mark that the team's Excel needs to open it."""
    text = io.StringIO(newline="")
    csv.writer(text, delimiter=";" if settings.language is Language.FR else ",").writerows(
        [f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell for cell in line]
        for line in _lines(rows, settings)
    )
    return text.getvalue().encode("utf-8-sig")


def as_xlsx(rows: Iterable[Mapping[str, Any]], settings: Settings) -> bytes:
    from xlsxwriter import Workbook  # type: ignore[import-untyped]

    content = io.BytesIO()
    with Workbook(content, {"in_memory": True, "default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        sheet.set_row(0, None, book.add_format({"bold": True}))
        sheet.set_column(0, len(columns.FIELDS) - 1, 20)
        sheet.freeze_panes(1, 1)
        for number, line in enumerate(_lines(rows, settings)):
            for position, cell in enumerate(line):
                if not isinstance(cell, str):
                    sheet.write(number, position, cell)
                elif len(cell) > _XLSX_CELL:
                    raise Refusal("table.long_for_xlsx", name=line[0], limit=_XLSX_CELL)
                else:
                    sheet.write_string(number, position, cell)
    return content.getvalue()
