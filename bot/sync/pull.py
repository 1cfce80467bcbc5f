"""From the table to us: for each field, their cell and our value against what was last seen."""

from dataclasses import dataclass, replace
from datetime import date
from typing import Any

from bot.agents import adoption, register
from bot.agents.perform import perform
from bot.faults import Refusal
from bot.rotation import actions as do
from bot.rotation import details
from bot.rotation.model import Case, Connection, Protocol, Status
from bot.rotation.progress import STEPS, Progress
from bot.store.links import Link
from bot.store.work import Work
from bot.sync import questions
from bot.sync.snapshot import plain
from bot.tables.cells import together
from bot.tables.columns import REQUIRED
from bot.tables.layout import Column
from bot.tables.rows import Fault, Row
from bot.views.table import values

_BLANK = Connection(partner="", expires_on=date.min)
EMPTY = {name: plain(getattr(_BLANK, name)) for name in details.EDITABLE if name not in REQUIRED}
EMPTY |= {name: plain(getattr(Progress(), name)) for name in STEPS} | {"outlook": ""}


@dataclass(frozen=True, slots=True)
class Pulled:
    link: Link
    case: Case
    faults: list[Fault]
    held: set[str]  # The fields whose cells stay as they are, until a click or a correction.


def our_values(work: Work, case: Case) -> dict[str, Any]:
    """Without the steps that we know nothing of: those cells are left to people."""
    ours = {name: plain(value) for name, value in values(work, case).items()}
    sftp = case.connection.protocol is Protocol.SFTP
    unknown = STEPS if not sftp else () if case.latest else STEPS[1:]
    return {name: value for name, value in ours.items() if name not in unknown}


def pull(work: Work, columns: dict[str, Column], link: Link, row: Row, case: Case) -> Pulled:
    ours, seen = our_values(work, case), dict(link.seen)
    faults: list[Fault] = []
    held: set[str] = set()
    edits: dict[str, Any] = {}
    for name, column in columns.items():
        key, filled = column.key, name in row.values or name in row.faults
        if name in details.EDITABLE and (name in row.faults or not (filled or name in EMPTY)):
            missing = Fault("refusal.missing_field", {"field": name}, case.connection.name)
            faults.append(row.faults.get(name, missing))
            held.add(name)
            continue
        if name in row.faults:  # One of ours: writing it again is the repair.
            seen[key] = "?"
            continue
        theirs = plain(row.values[name]) if filled else EMPTY[name]
        unedited = [side[key] for side in (link.seen, link.sent) if key in side]
        if name not in ours or theirs in (ours[name], *unedited) or not (filled or unedited):
            seen[key] = theirs
        elif name in STEPS:
            _overrule(work, case, name, theirs, typed=bool(unedited))
            seen[key] = theirs
        elif name == "expires_on" and _ours_is_newer(work, case, theirs, unedited):
            seen[key] = theirs
        else:
            both = name == "notes" and ours[name] not in unedited
            edits[name] = together(theirs, ours[name]) if both else theirs
    asked = {n: v for n, v in edits.items() if questions.needs_click(work, case.connection, n, v)}
    for name in (name for name in edits if name not in asked):
        if fault := _try(work, case, {name: edits[name]}, keep=True):
            faults.append(fault)
            held.add(name)
        else:
            seen[columns[name].key] = plain(row.values.get(name, EMPTY.get(name)))
    held |= asked.keys()
    if asked and asked != link.asked and (fault := _try(work, case, asked, keep=False)):
        faults.append(fault)
        asked = {}
    link = replace(link, seen=seen, sent={}, asked=asked, gone=False)
    return Pulled(link, work.case(case.connection.id) if edits else case, faults, held)


def _ours_is_newer(work: Work, case: Case, theirs: str, unedited: list[Any]) -> bool:
    """An edit to the old key's expiry date does not undo an activation or a rollback."""
    if unedited:
        return plain(case.connection.expires_on) not in unedited
    return adoption.is_outdated(work, case.connection, date.fromisoformat(theirs))


def _overrule(work: Work, case: Case, name: str, theirs: Any, *, typed: bool) -> None:
    if theirs == EMPTY[name]:
        return
    work.record("airtable.overruled", case.subject, field=name, value=theirs)
    if typed and name == "status" and theirs in (Status.CONFIRMED, Status.ACTIVATED):
        questions.ask_what_happened(work, case, Status(theirs))


def _try(work: Work, case: Case, fields: dict[str, Any], *, keep: bool) -> Fault | None:
    number = case.connection.id
    try:
        with work.tx.begin_nested() as attempt:
            if keep:
                perform(work, do.Set(number, fields), work.actor)
            else:  # Nobody is asked to click on what would then be refused.
                register.edit(work, work.case(number), fields)
                attempt.rollback()
    except Refusal as refusal:
        return Fault.of(refusal, case.connection.name)
    return None
