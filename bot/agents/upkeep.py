"""Daily housekeeping, and the pause that follows a restore."""

from datetime import datetime, timedelta

from bot.agents import notices, scan
from bot.rotation.actions import Scan
from bot.rotation.effects import News
from bot.store import appointments, approvals, journal, marks, outbox, retention
from bot.store.work import Work

BACKED_UP = "backed_up_at"  # Only scheduled backups set it: a single one by hand promises no more.
_DONE_ON = "upkeep_done_on"
BACKUP_PATIENCE = timedelta(days=2)


def owed(work: Work) -> bool:
    due = work.now.time() >= work.policy.scan_at
    return due and marks.get(work.tx, _DONE_ON) != str(work.today)


def daily(work: Work) -> None:
    marks.put(work.tx, _DONE_ON, str(work.today))
    retention.purge(work.tx, work.settings.retention, work.now)
    last = marks.get(work.tx, BACKED_UP)
    overdue = last and work.now - datetime.fromisoformat(last) > BACKUP_PATIENCE
    if overdue and work.policy.is_working_day(work.today):
        notices.tell_operators(work, News("upkeep.backup_overdue", facts={"since": last}))


def pause_after_restore(work: Work, name: str) -> None:
    """The world has moved on since the backup, so nothing in it is taken on trust."""
    head = journal.head(work.tx)
    voided = approvals.void_all_unused(work.tx, work.now)
    work.record("upkeep.restored", file=name, head=head.seq, voided=voided)
    for mark in scan.TRUSTED, BACKED_UP:
        marks.remove(work.tx, mark)
    marks.put(work.tx, outbox.PAUSE, True)
    outbox.doubt_all(work.tx)
    for appointment in appointments.upcoming(work.tx):
        if isinstance(appointment.action, Scan):  # It would end the pause with nobody looking.
            appointments.remove(work.tx, appointment.id)
    scan.ask_to_unpause(work)
