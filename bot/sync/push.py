"""From us to the table: the cells to write, and what is known once they are written."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from bot.faults import Refusal
from bot.rotation.model import Case
from bot.rotation.names import fold
from bot.store import connections, journal, links
from bot.store.links import Link
from bot.store.work import Work
from bot.sync import notes
from bot.sync.pull import EMPTY, Pulled, our_values
from bot.sync.snapshot import Snapshot
from bot.tables import columns
from bot.tables.layout import Layout
from bot.tables.rows import Fault
from bot.views import table
from bot.views.message import texts_for


@dataclass(slots=True)
class Write:
    connection: int
    name: str
    record: str | None  # None: a row to create.
    cells: dict[str, Any] = field(default_factory=dict)  # By field id, as sent.
    values: dict[str, Any] = field(default_factory=dict)  # By column key, as they will be seen.
    noted: int = 0
    keys: tuple[str, ...] = ()  # What finds a created row again, should its answer be lost.


def _differences(
    work: Work, layout: Layout, link: Link, case: Case, held: Iterable[str]
) -> tuple[Write, list[Fault]]:
    """After `pull`, `link.seen` is what the table shows, the held fields aside."""
    connection, t = case.connection, texts_for(work.settings)
    write = Write(connection.id, connection.name, link.record or None, noted=link.noted)
    ours, typed, faults = our_values(work, case), table.values(work, case), []
    usable = layout.columns
    if "outlook" in usable:
        ours["outlook"] = typed["outlook"] = table.outlook(work, t, case)
    for name in (ours.keys() & usable.keys()).difference(held):
        column = usable[name]
        if link.seen.get(column.key, EMPTY.get(name)) != ours[name]:
            try:
                write.cells[column.id] = column.cell(name, typed[name], work.settings)
                write.values[column.key] = ours[name]
            except Refusal as refusal:
                faults.append(Fault.of(refusal, None, column.name))
    return write, faults


def updates(
    work: Work, layout: Layout, pulled: Sequence[Pulled]
) -> tuple[list[Write], list[Fault]]:
    numbers = [one.case.connection.id for one in pulled]
    unnoted = links.unnoted(work.tx, numbers, notes.ROUTINE) if "notes" in layout.columns else set()
    writes, faults = [], []
    for one in pulled:
        write, wrong = _differences(work, layout, one.link, one.case, one.held)
        faults += wrong
        if write.cells or write.connection in unnoted:
            writes.append(write)
    return writes, faults


def add_lines(work: Work, snapshot: Snapshot, write: Write) -> None:
    """To the notes as just read: Airtable cannot append."""
    if (column := snapshot.layout.columns.get("notes")) is None:
        return
    cell = snapshot.notes.get(write.record or "", "")
    lines = notes.lines(work, texts_for(work.settings), write.connection, write.noted)
    if lines or column.id in write.cells:
        write.cells[column.id] = notes.rewritten(cell, write.values.get(column.key), lines)
    write.noted = journal.head(work.tx).seq


def creations(
    work: Work, snapshot: Snapshot, cases: Sequence[Case]
) -> tuple[list[Write], list[Fault]]:
    """Rows for connections that were added here."""
    layout = snapshot.layout
    if not (cases and layout.takes_new_rows):
        return [], []
    rows_of = Counter(map(fold, connections.partners(work.tx)))
    rows_of.update(fold(row.values.get("partner", "")) for row in snapshot.rows.values())
    writes, faults = [], []
    for case in cases:
        connection = case.connection
        if connection.label and "label" not in layout.columns:
            renamed = work.settings.table.columns
            heading = columns.heading("label", work.settings.language, renamed)
            faults.append(Fault("airtable.no_column", column=heading))
            continue
        write, wrong = _differences(work, layout, Link(""), case, ())
        names = ("partner", "label") if connection.label else ("partner",)
        keys = tuple(layout.columns[name].id for name in names)
        faults += wrong
        # By its name alone, an unlabelled row would overwrite one of its partner's others.
        write.keys = keys if connection.label or rows_of[fold(connection.partner)] == 1 else ()
        if all(key in write.cells for key in keys):
            writes.append(write)
    return writes, faults


def written(work: Work, done: Sequence[tuple[Write, str]]) -> None:
    """Airtable accepted each of these writes, to that record."""
    known = {k.connection_id: k for k in links.read(work.tx, [w.connection for w, _ in done])}
    settled = []
    for write, record in done:
        link = known.get(write.connection) or Link(record, write.connection)
        settled.append(replace(link, seen=link.seen | write.values, sent={}, noted=write.noted))
    links.put_all(work.tx, settled)
