"""Sending the briefing. It is also the alarm that repeats, to more people, until someone acts."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import date, timedelta

from bot.agents import notices
from bot.delivery.lane import Job
from bot.faults import Deferred
from bot.rotation.effects import Briefing
from bot.rotation.people import Role
from bot.store import journal, marks, outbox
from bot.store.journal import Entry
from bot.store.work import Work
from bot.views import briefing

_BRIEFED = "briefed_up_to"
_WEEK = "briefed_week"
_PATIENCE = timedelta(minutes=5)


@dataclass(frozen=True)
class BriefingCourier:
    # Words what is unusual in the journal after the given entry, or returns "".
    remark: Callable[[int], Awaitable[str]] | None = None

    async def __call__(self, job: Job) -> None:
        busy = await job.store.look(lambda work: outbox.busy_connections(work.tx))
        if busy and job.store.now() - job.owed.queued_at < _PATIENCE:
            raise Deferred("the scan's mails are still leaving", retry_after=1)
        since = await job.store.look(_due_since)
        if since is None:
            return
        remark = await self.remark(since) if self.remark else ""
        await job.finish(lambda work: _send(work, Briefing(since, remark)))


def _due_since(work: Work) -> int | None:
    """Where the last briefing stopped; None if there is no call for another.

    The week's first comes even with nothing to say: it shows that Relève runs, and the audit head.
    """
    since: int = marks.get(work.tx, _BRIEFED) or 0
    next_working_day = work.policy.working_day_from(work.today)
    if next_working_day == work.today:
        due = marks.get(work.tx, _WEEK) != _week(work) or briefing.has_news(work, since)
    else:
        due = any(_cannot_wait(alarm, next_working_day) for alarm in briefing.alarms(work, since))
    return since if due else None


def _week(work: Work) -> str:
    return f"{work.today:%G-%V}"


def _cannot_wait(alarm: Entry, until: date) -> bool:
    return alarm.event != "expiry_alert" or date.fromisoformat(alarm.facts["expires_on"]) <= until


def _send(work: Work, topic: Briefing) -> None:
    alarms = briefing.alarms(work, topic.since)
    marks.put(work.tx, _BRIEFED, journal.head(work.tx).seq)
    marks.put(work.tx, _WEEK, _week(work))
    today = briefing.agenda(work)
    expired = any(entry.facts.get("expired") for entry in alarms)
    roles = {Role.OPERATOR, *today.owners, *([Role.SECURITY] if expired else [])}
    people = work.settings.people if today.late else notices.audience(work, *sorted(roles))
    notices.tell(work, people, topic, urgent=today.late or expired)
