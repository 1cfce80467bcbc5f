"""What the table may only ask for. Whoever can edit it must not be able to redirect a key."""

from dataclasses import replace
from typing import Any

from pydantic import TypeAdapter

from bot.agents import notices
from bot.rotation import actions as do
from bot.rotation.model import Case, Connection, Operation, Status
from bot.rotation.people import TABLE
from bot.store import links, marks, proposals
from bot.store.proposals import Proposal
from bot.store.work import Work
from bot.tables.layout import Layout
from bot.views.message import texts_for

GUARDED = ("host", "port", "account", "direction", "protocol", "target", "test")
_BATCH = "airtable_batch"
_ADDS = TypeAdapter(do.Add)


def needs_click(work: Work, connection: Connection, name: str, value: Any) -> bool:
    match name:
        case "contacts":
            return bool(connection.contacts)
        case "expires_on":
            return bool(value > connection.expires_on.isoformat())
        case "partner" | "label":  # A target's path may be made from the name.
            renamed = replace(connection, **{name: value})
            return work.settings.destination(renamed) != work.settings.destination(connection)
    return name in GUARDED


def answered(work: Work) -> Proposal | None:
    """The batch, once it is closed and until `settle` has taken that in."""
    number = marks.get(work.tx, _BATCH)
    proposal = proposals.get(work.tx, number) if number else None
    return proposal if proposal and proposal.closed_at else None


def settle(work: Work, layout: Layout) -> None:
    """What was asked now counts as seen: if it did not become ours, the merge puts ours back."""
    if (proposal := answered(work)) is None:
        return
    marks.remove(work.tx, _BATCH)
    settled = []
    for link in (link for link in links.each(work.tx) if link.asked):
        if proposal.outcome == "withdrawn":  # Nobody answered, so it is asked again.
            seen = link.seen
        elif link.connection_id:
            columns = layout.followed.items()
            seen = link.seen | {
                c.key: link.asked[name] for name, c in columns if name in link.asked
            }
        else:
            seen = link.asked
        settled.append(replace(link, seen=seen, asked={}))
    links.put_all(work.tx, settled)


def ask(work: Work) -> None:
    """One click for all that waits. A later edit makes a new card, and voids the earlier one."""
    actions = [
        do.Set(link.connection_id, link.asked)
        if link.connection_id
        else _ADDS.validate_python(link.asked)
        for link in links.each(work.tx)
        if link.asked
    ]
    if actions:
        proposal = notices.propose(work.by(TABLE), "airtable.edits", actions, key=_BATCH)
        marks.put(work.tx, _BATCH, proposal.id)
    elif earlier := proposals.open_with_key(work.tx, _BATCH):
        proposals.close(work.tx, earlier.id, "withdrawn", None, work.now)
        marks.remove(work.tx, _BATCH)


def ask_what_happened(work: Work, case: Case, typed: Status) -> None:
    """Offers the one action that could make the typed status true, where there is one."""
    number, rotation = case.connection.id, case.open
    checklist = rotation and rotation.operation_by_hand and rotation.operation is Operation.INSTALL
    action: do.Action
    if checklist and typed is Status.ACTIVATED:
        action = do.Done(number, Operation.INSTALL)
    elif rotation and rotation.new_key and not (rotation.confirmation or rotation.activation):
        action = do.Confirm(number)
    else:
        action = do.Note(number, texts_for(work.settings)("airtable.looked_into", typed=typed))
    facts: dict[str, Any] = {"typed": typed, "status": case.status, "offer": action.kind}
    notices.propose(work.by(TABLE), "airtable.typed_status", [action], case.subject, **facts)
