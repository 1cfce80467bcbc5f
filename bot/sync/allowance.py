"""Keeping within the free plan's calls, where the pace that the team chose fits that plan."""

from calendar import monthrange

from bot.store import marks
from bot.store.work import Work

FREE_PLAN = 1000
_SPENT = "airtable_calls"
_DAILY_EXTRAS = 3  # The columns, and the table before the scan and its mails.


def spent(work: Work) -> int:
    month, calls = marks.get(work.tx, _SPENT) or ("", 0)
    return int(calls) if month == f"{work.now:%Y-%m}" else 0


def spend(work: Work, calls: int) -> None:
    marks.put(work.tx, _SPENT, [f"{work.now:%Y-%m}", spent(work) + calls])


def has_spare(work: Work, pages: int) -> bool:
    """Whether calls are left once each poll still to come this month has a read and a write."""
    assert work.settings.airtable
    daily = 24 * 60 / work.settings.airtable.poll_minutes * (pages + 1) + _DAILY_EXTRAS
    days_left = monthrange(work.now.year, work.now.month)[1] - work.now.day + 1
    return daily * 31 > FREE_PLAN or spent(work) + daily * days_left < FREE_PLAN
