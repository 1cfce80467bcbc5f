"""Importing a file: all or nothing, and the same file again changes nothing."""

from dataclasses import replace
from typing import Any

from bot.agents import adoption, register
from bot.faults import Refusal
from bot.rotation import details
from bot.rotation.model import Connection
from bot.rotation.progress import Progress
from bot.rotation.rights import check_operator
from bot.store import connections
from bot.store.work import Work
from bot.tables.cells import together
from bot.tables.files import Sheet
from bot.tables.matching import match
from bot.tables.rows import Fault
from bot.views.table import Imported


def import_sheet(
    work: Work, sheet: Sheet, *, dry_run: bool = False, limit: int | None = None
) -> Imported:
    """The refusal lists every bad row, or the first `limit` of them."""
    check_operator(work.actor, None, work.policy, work.now)
    with work.tx.begin_nested() as attempt:
        imported = _import(work, sheet, limit)
        if dry_run:
            attempt.rollback()
    return imported


def _import(work: Work, sheet: Sheet, limit: int | None) -> Imported:
    imported = Imported(ignored=sheet.ignored)
    faults = [*sheet.misshapen, *(fault for row in sheet.rows for fault in row.faults_as_new())]
    drafts: list[tuple[Connection, Progress]] = []
    named = [row for row in sheet.rows if "partner" in row.values]
    for found in match(named, connections.everyone(work.tx, archived=True)):
        row = found.row
        if row.faults or "expires_on" not in row.values:
            continue
        try:
            if found.fault:
                faults.append(found.fault)
            elif found.known:
                _update(work, found.known, found.fields, imported)
            else:
                draft = Connection(**found.fields)
                register.check_target(work.settings, draft)
                drafts.append((draft, row.progress))
        except Refusal as refusal:
            faults.append(Fault.of(refusal, row.place))
    if faults:
        faults.sort(key=lambda fault: int(fault.row or 0))
        raise Refusal("table.bad_rows", faults=faults[:limit], count=len(faults))
    adoption.add_all(work, drafts)
    imported.added += drafts
    return imported


def _update(work: Work, known: Connection, fields: dict[str, Any], imported: Imported) -> None:
    """An empty cell erases nothing, and a row's status is read only when it is first loaded."""
    if known.archived_at:
        imported.archived.append(known)
    if "notes" in fields:
        fields["notes"] = together(known.notes, fields["notes"])
    changes = details.changes(known, replace(known, **fields))
    if "expires_on" in changes and adoption.is_outdated(work, known, changes["expires_on"]):
        del changes["expires_on"]
        imported.outdated.append(known)
    if changes:
        register.edit(work, work.case(known.id), changes)
        imported.changed.append((known, changes))
    else:
        imported.unchanged += 1
