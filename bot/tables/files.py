"""Reading CSV and xlsx files."""

import csv
import io
import re
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice

from bot.config import Settings
from bot.faults import Refusal
from bot.tables import cells, columns, rows
from bot.tables.rows import Fault, Row

MAX_BYTES = 10 * 2**20
MAX_UNPACKED = 5 * MAX_BYTES
MAX_ROWS = 20_000
HEADER_WITHIN = 30
# An apostrophe keeps a spreadsheet from reading a CSV cell as a formula.
FORMULA = re.compile(r"'*[=+\-@\t\r]")
# The reader fills the whole rectangle up to the furthest value: one far cell takes gigabytes.
_FAR_CELL = re.compile(
    rb"""\sr\s*=\s*["'](?:(?:[A-Z]{3,}|[D-Z][A-Z])\d+|[A-Z]+(?:\d{6,}|[3-9]\d{4}))["'][^<>/]*>""",
    re.IGNORECASE,
)

_SHARED_TEXT = re.compile(rb"<(?:\w{1,20}:)?si[\s/>]")
_SHARED_USE = re.compile(rb"""t=["']s["'][^<>]{0,200}>\s*<(?:\w+:)?v>(\d{1,9})""")
_MISQUOTED = ["?"]  # Stands for a line that cannot be split into cells.
_PREFILLED = frozenset({"status", "reminders", "test", "outlook"})  # Even in a spare row.

Grid = Iterable[Sequence[object]]


@dataclass(frozen=True, slots=True)
class Sheet:
    rows: list[Row]
    headings: list[str]
    ignored: list[str]  # The headings that mean nothing to us.
    misshapen: Sequence[Fault] = ()  # Lines whose cells cannot be told apart.


def read(data: bytes, settings: Settings) -> Sheet:
    """The first sheet that has a header. The content tells the format, whatever the name."""
    if len(data) > MAX_BYTES:
        raise Refusal("table.too_large", megabytes=MAX_BYTES >> 20)
    if not data.strip():
        raise Refusal("table.empty")
    if data.startswith((b"\xd0\xcf\x11\xe0", b"%PDF")):
        raise Refusal("table.other_format")
    nearest: dict[str, int] = {}
    for grid in _workbook(data) if data.startswith(b"PK\x03\x04") else _text(data):
        lines = enumerate(grid, 1)
        for _, line in islice(lines, HEADER_WITHIN):
            headings = [str(cell).strip()[:200] for cell in line]
            positions = columns.recognise(headings, settings.table.columns)
            if all(name in positions for name in columns.REQUIRED):
                return _sheet(headings, positions, lines, settings)
            nearest = max(nearest, positions, key=len)
    lacking = [name for name in columns.REQUIRED if name not in nearest]
    named = [columns.heading(name, settings.language, settings.table.columns) for name in lacking]
    raise Refusal("table.no_header", columns=named, within=HEADER_WITHIN)


def _sheet(
    headings: list[str],
    positions: dict[str, int],
    lines: Iterable[tuple[int, Sequence[object]]],
    settings: Settings,
) -> Sheet:
    names = {name: headings[at] for name, at in positions.items()}
    telling = names.keys() - _PREFILLED
    filled: rows.Lines = []
    misshapen: list[Fault] = []
    for number, line in lines:
        if line is _MISQUOTED:
            misshapen.append(Fault("table.misquoted", row=number))
        elif any(map(cells.tidy, line[len(headings) :])):
            misshapen.append(Fault("table.extra_cells", row=number))
        elif any(line):
            found = {n: cells.tidy(line[at]) for n, at in positions.items() if at < len(line)}
            if found != names and any(map(found.get, telling)):  # A header may be repeated.
                filled.append((number, found))
        if len(filled) + len(misshapen) > MAX_ROWS:
            raise Refusal("table.too_many_rows", limit=MAX_ROWS)
    used = set(positions.values())
    ignored = [name for at, name in enumerate(headings) if name and at not in used]
    read = rows.read(filled, names, rows.proven_orders(filled), settings)
    return Sheet(read, headings, ignored, misshapen)


def _text(data: bytes) -> Iterator[Grid]:
    """The text under each separator that its first lines suggest, since a title misleads."""
    from charset_normalizer import from_bytes

    decoded = from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=1).best()
    if decoded is None:
        raise Refusal("table.other_format")
    text, tried = str(decoded), set()
    for line in islice(io.StringIO(text, newline=""), HEADER_WITHIN):
        try:
            separator = csv.Sniffer().sniff(line[:2000], ",;\t|").delimiter
        except csv.Error:
            continue
        if separator not in tried:
            tried.add(separator)
            yield _lines(text, separator)


def _lines(text: str, separator: str) -> Grid:
    # Strict, or a quotation mark left open would swallow the rows below it.
    stream = io.StringIO(text, newline="")
    lines = csv.reader(stream, delimiter=separator, skipinitialspace=True, strict=True)
    while True:
        try:
            line = next(lines)
        except StopIteration:
            return
        except csv.Error:
            yield _MISQUOTED
        else:
            yield [cell[1:] if cell[:1] == "'" and FORMULA.match(cell) else cell for cell in line]


def _workbook(data: bytes) -> Iterator[Grid]:
    from python_calamine import CalamineError, CalamineWorkbook, CellError, SheetVisibleEnum

    try:
        _check_unpacked_size(zipfile.ZipFile(io.BytesIO(data)))
        book = CalamineWorkbook.from_filelike(io.BytesIO(data))
        for sheet in book.sheets_metadata:
            if sheet.visible == SheetVisibleEnum.Visible:
                found = book.get_sheet_by_name(sheet.name, load_merged_cells=False)
                yield (
                    [cell.value if isinstance(cell, CellError) else cell for cell in line]
                    for line in found.to_python(skip_empty_area=False, preserve_errors=True)
                )
    except zipfile.BadZipFile, zlib.error, EOFError, RuntimeError, CalamineError:
        raise Refusal("table.damaged") from None


def _check_unpacked_size(archive: zipfile.ZipFile) -> None:
    if "xl/workbook.xml" not in archive.namelist():
        raise Refusal("table.other_format")
    too_large = Refusal("table.too_large_unpacked", megabytes=MAX_UNPACKED >> 20)
    if sum(member.file_size for member in archive.infolist()) > MAX_UNPACKED:
        raise too_large
    sizes: list[int] = []
    uses: list[bytes] = []
    for member in archive.infolist():
        with archive.open(member) as part:  # One that understates its size fails its checksum.
            content = part.read(member.file_size + 1)
        if member.filename.lower().endswith("sharedstrings.xml"):
            sizes += map(len, _SHARED_TEXT.split(content)[1:])
        elif b"sheetData" in content:
            if _FAR_CELL.search(content):
                raise Refusal("table.far_cell")
            uses += _SHARED_USE.findall(content)
    # A shared text is stored once, and unpacked for each cell that uses it.
    if sum(sizes[number] for number in map(int, uses) if number < len(sizes)) > MAX_UNPACKED:
        raise too_large
