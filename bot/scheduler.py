"""Waking up: for the daily scan, for deadlines, and for what another process has written."""

import logging
from collections.abc import Awaitable, Callable
from datetime import date, datetime, timedelta

from bot.agents import notices
from bot.agents.advance import advance
from bot.agents.perform import keep_appointments, perform
from bot.rotation.actions import Scan
from bot.rotation.effects import Report
from bot.rotation.people import DAEMON, Role
from bot.rotation.steps import next_step
from bot.store import journal, marks, outbox, rotations
from bot.store.database import Store
from bot.store.work import Work

log = logging.getLogger(__name__)
TICK = 1.0  # So that an action typed at the terminal is picked up within 2 s.
_LAST_SCAN = "last_scan"
Refresh = Callable[[], Awaitable[None]]


class Scheduler:
    def __init__(self, store: Store, refresh_table: Refresh | None = None) -> None:
        self._store = store
        self._refresh_table = refresh_table
        self._minute: datetime | None = None
        self._head = 0

    async def turn(self) -> None:
        await self.tick()
        await self._store.wait_for("clock", TICK)

    async def tick(self) -> None:
        minute = self._store.now().replace(second=0, microsecond=0)
        if minute != self._minute:
            await self._store.run(meet_deadlines)
            if await self._store.look(scan_owed):
                if self._refresh_table:
                    await self._refresh_table()
                await self._store.run(scheduled_scan)
            self._minute = minute
        head, lanes = await self._store.look(_news)
        for bell in lanes if head == self._head else [*lanes, "journal"]:
            self._store.ring(bell)
        self._head = head


def _news(work: Work) -> tuple[int, list[str]]:
    return journal.head(work.tx).seq, outbox.due_lanes(work.tx, work.now)


def meet_deadlines(work: Work) -> None:
    keep_appointments(work)
    for case in work.cases(rotations.awaiting_the_clock(work.tx)):
        try:
            if next_step(case, work.policy, work.now):
                with work.tx.begin_nested():
                    advance(work, case.connection.id)
        except Exception:  # The scan meets the same step, and its briefing reports the failure.
            log.exception("step failed", extra={"connection": case.connection.id})


def scan_owed(work: Work) -> date | None:
    """Once for each of the team's days, so a clock change can neither repeat nor skip it.

    A scan caught up before today's hour stands for yesterday's, and today's still comes.
    """
    last = marks.get(work.tx, _LAST_SCAN)
    early = work.now.time() < work.policy.scan_at
    owed = work.today - timedelta(days=early)
    return owed if (last < owed.isoformat() if last else not early) else None


def scheduled_scan(work: Work) -> None:
    last, owed = marks.get(work.tx, _LAST_SCAN), scan_owed(work)
    if owed is None:
        return
    marks.put(work.tx, _LAST_SCAN, owed.isoformat())
    if last and date.fromisoformat(last) < owed - timedelta(days=1):
        work.record("scans_missed", last=last, day=owed)
    perform(work, Scan(), DAEMON)
    if last and date.fromisoformat(last) < owed.replace(day=1):
        for person in notices.audience(work, Role.SECURITY):
            if not notices.mail(work, person, Report()):
                notices.message(work, person, Report())
