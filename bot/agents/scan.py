"""The daily scan: every due step of every connection."""

import logging

from bot.agents import notices
from bot.agents.advance import advance, take
from bot.rotation.effects import Brief
from bot.rotation.people import DAEMON
from bot.rotation.plan import Planned, plan_for
from bot.store import marks, outbox, proposals
from bot.store.work import Work

log = logging.getLogger(__name__)
TRUSTED = "scan_trusted"  # Absent in a new or restored installation.
_HELD = "scan"


def plan(work: Work) -> list[Planned]:
    """What a scheduled scan would do now. Changes nothing."""
    busy = outbox.busy_connections(work.tx)
    trusted = bool(marks.get(work.tx, TRUSTED))
    return plan_for(work.cases(), busy, work.policy, work.now, trusted=trusted)


def scan(work: Work) -> None:
    if work.actor != DAEMON:
        marks.put(work.tx, TRUSTED, True)
    steps = plan(work)
    work.record("scanned", steps=len(steps))
    work = work.by(DAEMON)
    for planned in steps:
        if not planned.held:
            _take(work, planned)
    if held := [planned.step.action for planned in steps if planned.held]:
        reason = "bulk" if marks.get(work.tx, TRUSTED) else "first_scan"
        notices.propose(work, reason, held, key=_HELD)
    elif earlier := proposals.open_with_key(work.tx, _HELD):
        proposals.close(work.tx, earlier.id, "withdrawn", None, work.now)
    work.queue(Brief(), key="brief")


def _take(work: Work, planned: Planned) -> None:
    connection = planned.case.connection
    try:
        with work.tx.begin_nested():
            take(work, planned.case, planned.step.action)
            if planned.step.action.kind not in ("alert_expiry", "check", "ask_contact"):
                advance(work, connection.id)
    except Exception as error:  # One row never stops the others; the briefing names it.
        log.exception("step failed", extra={"connection": connection.id})
        work.record("step_failed", connection, step=planned.step.action.kind, error=repr(error))
