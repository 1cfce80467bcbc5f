"""Rows that came and went. A deleted row deletes nothing here."""

from dataclasses import replace

from pydantic_core import to_jsonable_python

from bot.agents import adoption, notices, register
from bot.faults import Refusal
from bot.rotation import actions as do
from bot.rotation.effects import News
from bot.rotation.model import Connection
from bot.rotation.progress import Progress
from bot.store import connections, links, rotations
from bot.store.links import Link
from bot.store.work import Work
from bot.sync.pull import EMPTY
from bot.sync.questions import GUARDED
from bot.sync.snapshot import Snapshot, plain
from bot.tables.matching import Match, match
from bot.tables.rows import Fault
from bot.views.message import MAX_LISTED


def take_in(work: Work, snapshot: Snapshot) -> list[Fault]:
    """Link each new row to the connection of its name, or add one. For a whole table only."""
    known = {link.record: link.connection_id for link in links.each(work.tx)}
    present = {record: number for record, number in known.items() if record in snapshot.rows}
    new = {r: row for r, row in snapshot.rows.items() if not present.get(r)}
    new = {record: row for record, row in new.items() if row.fields or row.faults}
    faults: list[Fault] = []
    if new and snapshot.layout.takes_new_rows:
        faults = _link(work, replace(snapshot, rows=new), known, set(present.values()))
    _report_deletions(work, snapshot)
    return faults


def _link(
    work: Work, new: Snapshot, known: dict[str, int | None], taken: set[int | None]
) -> list[Fault]:
    records = {id(row): record for record, row in new.rows.items()}
    named = [row for row in new.rows.values() if "partner" in row.values]
    nameless = (row for row in new.rows.values() if "partner" not in row.values)
    faults = [fault for row in nameless for fault in row.faults_as_new()]
    waiting = {link.record: link for link in links.each(work.tx) if link.connection_id is None}
    linked: dict[str, Link] = {}
    drafts: dict[str, tuple[Connection, Progress]] = {}
    for found in match(named, connections.everyone(work.tx, archived=True), taken):
        row, record = found.row, records[id(found.row)]
        if found.known:
            linked[record] = Link(record, found.known.id)
            untouched = rotations.latest(work.tx, found.known.id) is None
            if untouched and not (row.faults or found.known.archived_at):
                adoption.adopt(work, [(found.known, row.progress)])
        elif wrong := _faults(work, found):
            faults += wrong
        elif all(plain(row.values.get(name, EMPTY[name])) == EMPTY[name] for name in GUARDED):
            drafts[record] = (Connection(**found.fields), row.progress)
        else:
            linked[record] = _awaiting_a_click(record, found, waiting.get(record))
    added = adoption.add_all(work, list(drafts.values()))
    linked |= {record: Link(record, one.id) for record, one in zip(drafts, added, strict=True)}
    # A connection may have had a row that was deleted, and a waiting row may have been spoilt.
    replaced = {link.connection_id for link in linked.values()} | {None}
    former = [record for record, number in known.items() if number in replaced]
    links.remove(work.tx, former)
    links.put_all(work.tx, list(linked.values()))
    return faults


def _faults(work: Work, found: Match) -> list[Fault]:
    if faults := [found.fault] if found.fault else found.row.faults_as_new():
        return faults
    try:
        register.check_target(work.settings, Connection(**found.fields))
    except Refusal as refusal:
        return [Fault.of(refusal, found.row.place)]
    return []


def _awaiting_a_click(record: str, found: Match, earlier: Link | None) -> Link:
    """The whole row waits: loaded without its direction, it would be rotated as what it is not."""
    shown = {name: value for name, value in found.fields.items() if value and name != "notes"}
    add = to_jsonable_python(do.Add(shown, found.row.progress))
    return earlier if earlier and earlier.seen == add else Link(record, asked=add)


def _report_deletions(work: Work, snapshot: Snapshot) -> None:
    absent = [link for link in links.each(work.tx) if link.record not in snapshot.rows]
    unmissed = {None, *(one.id for one in connections.archived(work.tx))}
    links.remove(work.tx, [link.record for link in absent if link.connection_id in unmissed])
    absent = [link for link in absent if link.connection_id not in unmissed]
    gone = {link.connection_id: link for link in absent if link.connection_id and not link.gone}
    if not gone:
        return
    links.put_all(work.tx, [replace(link, gone=True, asked={}) for link in gone.values()])
    names = connections.all_names(work.tx)
    facts = {"count": len(gone), "names": sorted(names[number] for number in gone)[:MAX_LISTED]}
    work.record("airtable.rows_missing", count=len(gone))
    notices.tell_operators(work, News("airtable.deleted", facts=facts))
