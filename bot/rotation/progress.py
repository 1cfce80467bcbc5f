"""How far a rotation has come, as the team's table shows it."""

from dataclasses import dataclass, fields
from datetime import date, datetime

from bot.rotation.model import Case, Status
from bot.rotation.periods import day_of


@dataclass(frozen=True, slots=True)
class Progress:
    status: Status = Status.NEW
    emailed_on: date | None = None
    confirmed_on: date | None = None
    activated_on: date | None = None
    reminders: int = 0


STEPS = tuple(field.name for field in fields(Progress))


def progress_of(case: Case, now: datetime) -> Progress:
    if (rotation := case.shown) is None:
        return Progress()
    moments = (rotation.emailed_at, rotation.confirmed_at, rotation.activated_at)
    emailed, confirmed, activated = (day_of(at, now) if at else None for at in moments)
    return Progress(rotation.status, emailed, confirmed, activated, rotation.reminders)
