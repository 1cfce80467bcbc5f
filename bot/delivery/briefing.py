"""Sending the briefing. It is also the alarm that repeats, to more people, until someone acts."""

from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta

from bot.agents import notices
from bot.delivery.lane import Job
from bot.faults import Deferred
from bot.rotation.effects import Briefing
from bot.rotation.people import Role
from bot.store import journal, marks, outbox
from bot.store.work import Work
from bot.views import briefing

_BRIEFED = "briefed_up_to"
_PATIENCE = timedelta(minutes=5)


@dataclass(frozen=True)
class BriefingCourier:
    # Words what is unusual in the journal after the given entry, or returns "".
    remark: Callable[[int], Awaitable[str]] | None = None

    async def __call__(self, job: Job) -> None:
        since = await job.store.look(_due_since)
        if since is None:
            return
        busy = await job.store.look(lambda work: outbox.busy_connections(work.tx))
        if busy and job.store.now() - job.owed.queued_at < _PATIENCE:
            raise Deferred("the scan's mails are still leaving", retry_after=1)
        remark = await self.remark(since) if self.remark else ""
        await job.finish(lambda work: _send(work, Briefing(since, remark)))


def _due_since(work: Work) -> int | None:
    """Where the last briefing stopped; None on a day off with nothing alarming."""
    since: int = marks.get(work.tx, _BRIEFED) or 0
    due = work.policy.is_working_day(work.today) or briefing.alarms(work, since)
    return since if due else None


def _send(work: Work, topic: Briefing) -> None:
    alarms = briefing.alarms(work, topic.since)
    marks.put(work.tx, _BRIEFED, journal.head(work.tx).seq)
    today = briefing.agenda(work)
    expired = any(entry.facts.get("expired") for entry in alarms)
    roles = {Role.OPERATOR, *today.owners, *([Role.SECURITY] if expired else [])}
    people = work.settings.people if today.late else notices.audience(work, *sorted(roles))
    notices.tell(work, people, topic, urgent=today.late or expired)
