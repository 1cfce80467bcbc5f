"""One merge, in one transaction: take in what people did, then say what to write."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from datetime import date, timedelta

from pydantic_core import to_jsonable_python

from bot.agents import notices
from bot.rotation.effects import News
from bot.rotation.people import TABLE
from bot.store import connections, journal, links, marks
from bot.store.work import Work
from bot.sync import arrivals, push, questions
from bot.sync.pull import our_values, pull
from bot.sync.push import Write
from bot.sync.snapshot import Snapshot, known_layout
from bot.tables.airtable import PAGE
from bot.tables.rows import Fault
from bot.views.message import MAX_LISTED

_ALERTED = "airtable_alerted"
_ALERT_EVERY = timedelta(days=7)
WAKING = ("airtable.set_up", "airtable.sync_asked")


@dataclass(slots=True)
class Merged:
    writes: list[Write] = field(default_factory=list)
    behind: set[int] = field(default_factory=set)  # Connections left for a later merge.
    faults: list[Fault] = field(default_factory=list)
    asks_anew: bool = False  # What waits for a click has changed.


def merge(
    work: Work, snapshot: Snapshot, only: Collection[int] | None, spared: Collection[int], room: int
) -> Merged:
    """For the whole table, or `only` some connections. The `spared` ones are not written.

    At most `room` rows are, so that no notes cell is written long after it was read.
    """
    work, merged = work.by(TABLE), Merged()
    questions.settle(work, snapshot.layout)
    if only is None:
        merged.faults = snapshot.layout.faults(work.settings) + arrivals.take_in(work, snapshot)
    for batch in connections.in_batches(connections.numbers(work.tx) if only is None else only):
        _merge_batch(work, snapshot, batch, spared, room - len(merged.writes), into=merged)
    if only is None or merged.asks_anew:
        questions.ask(work)
    return merged


def _merge_batch(
    work: Work,
    snapshot: Snapshot,
    batch: Sequence[int],
    spared: Collection[int],
    room: int,
    into: Merged,
) -> None:
    layout = snapshot.layout
    cases = {case.connection.id: case for case in work.cases(batch)}
    before = links.read(work.tx, batch)
    pulled = [
        pull(work, layout.columns, link, snapshot.rows[link.record], cases[link.connection_id])
        for link in before
        if link.connection_id and link.record in snapshot.rows
    ]
    linked = {link.connection_id for link in before}
    rowless = [c for n, c in cases.items() if n not in linked and not c.connection.archived_at]
    updates, unwritable = push.updates(work, layout, pulled)
    creations, uncreatable = push.creations(work, snapshot, rowless)

    writes = [write for write in updates + creations if write.connection not in spared]
    after = {one.link.record: one.link for one in pulled}
    for write in writes[:room]:
        push.add_lines(work, snapshot, write)
        if write.record:
            after[write.record] = replace(after[write.record], sent=write.values)
    changed = [(old, after[old.record]) for old in before if after.get(old.record, old) != old]
    links.put_all(work.tx, [new for _, new in changed])
    into.writes += writes[:room]
    into.behind |= {write.connection for write in writes[room:]}
    into.faults += [fault for one in pulled for fault in one.faults] + unwritable + uncreatable
    into.asks_anew |= any(old.asked != new.asked for old, new in changed)


def alert(work: Work, faults: Sequence[Fault]) -> None:
    """Operators hear of each new fault at once, and of lasting ones every week."""
    earlier = marks.get(work.tx, _ALERTED) or {"on": date.min.isoformat(), "faults": []}
    current = {journal.digest(repr(fault)): fault for fault in faults}
    known = set(earlier["faults"])
    new = [fault for key, fault in current.items() if key not in known]
    stale = work.today - date.fromisoformat(earlier["on"]) >= _ALERT_EVERY
    told = list(current.values()) if stale else new
    if told:
        facts = {"faults": to_jsonable_python(told[:MAX_LISTED]), "count": len(told)}
        work.record("airtable.faulty", count=len(told))
        notices.tell_operators(work, News("airtable.alert", facts=facts))
    on = work.today.isoformat() if told and stale else earlier["on"]
    if told or sorted(current) != earlier["faults"]:
        marks.put(work.tx, _ALERTED, {"on": on, "faults": sorted(current)})


@dataclass(frozen=True, slots=True)
class Stir:
    """What the journal gained that should not wait for the next poll."""

    head: int
    connections: frozenset[int] = frozenset()
    whole: bool = False  # It takes the whole table to deal with.
    asked: bool = False  # By a person, who is waiting.


def stir(work: Work, since: int) -> Stir:
    entries = list(journal.after(work.tx, since))
    head, layout = entries[-1].seq if entries else since, known_layout(work)
    if any(entry.event in WAKING for entry in entries):
        return Stir(head, whole=True, asked=True)
    if not entries or layout is None:
        return Stir(head)
    touched = {entry.connection_id for entry in entries if entry.connection_id}
    if len(touched) > PAGE or questions.answered(work):
        return Stir(head, whole=True)
    known = links.read(work.tx, touched)
    urgent = {e.connection_id for e in entries if e.connection_id and e.event == "note"}
    for link in known:
        assert link.connection_id
        ours = our_values(work, work.case(link.connection_id))
        shown = {name: link.seen[c.key] for name, c in layout.columns.items() if c.key in link.seen}
        if not link.gone and any(ours.get(name, cell) != cell for name, cell in shown.items()):
            urgent.add(link.connection_id)
    return Stir(head, frozenset(urgent), whole=len(known) < len(touched))
