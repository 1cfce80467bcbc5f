"""The daily scan: every due step of every connection."""

import logging

from bot.agents import notices
from bot.agents.advance import advance, take
from bot.rotation.actions import Scan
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


def trust(work: Work) -> None:
    """An operator has looked: a new or restored installation may now write to partners."""
    marks.put(work.tx, TRUSTED, True)
    marks.remove(work.tx, outbox.PAUSE)
    _withdraw(work, outbox.PAUSE)


def ask_to_unpause(work: Work) -> None:
    notices.propose(work, "upkeep.paused", [Scan()], key=outbox.PAUSE)


def _withdraw(work: Work, key: str) -> None:
    if asked := proposals.open_with_key(work.tx, key):
        proposals.close(work.tx, asked.id, "withdrawn", None, work.now)


def scan(work: Work) -> None:
    if work.actor != DAEMON:
        trust(work)
    elif marks.get(work.tx, outbox.PAUSE):
        ask_to_unpause(work)  # Again, if it was rejected: a pause must not last in silence.
    steps = plan(work)
    work.record("scanned", steps=len(steps))
    work = work.by(DAEMON)
    for planned in steps:
        if not planned.held:
            _take(work, planned)
    if held := [planned.step.action for planned in steps if planned.held]:
        reason = "bulk" if marks.get(work.tx, TRUSTED) else "first_scan"
        notices.propose(work, reason, held, key=_HELD)
    else:
        _withdraw(work, _HELD)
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
