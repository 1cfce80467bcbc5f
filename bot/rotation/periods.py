"""Activation windows and freeze periods, as people write them."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta

from bot.faults import Refusal

WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_JOURS = ("lun", "mar", "mer", "jeu", "ven", "sam", "dim")
_DAY_NUMBER = {name: number for week in (WEEKDAYS, _JOURS) for number, name in enumerate(week)}
_WINDOW = re.compile(r"([^\d]*)(\d\d?)[:h](\d\d)?\s*-\s*(\d\d?)[:h](\d\d)?")


@dataclass(frozen=True, slots=True)
class Window:
    """`tue,thu 20:00-23:00` or `lun-ven 22h-02h`. An end before the start is on the next day."""

    days: frozenset[int]
    opens: time
    closes: time

    @classmethod
    def parse(cls, text: str) -> Window:
        match = _WINDOW.fullmatch(text.strip().lower())
        if not match:
            raise Refusal("refusal.bad_window", text=text)
        days, *clock = match.groups("0")
        hour, minute, last_hour, last_minute = map(int, clock)
        try:
            closes = time(0 if last_hour == 24 else last_hour, last_minute)
            return cls(frozenset(_weekdays(days)), time(hour, minute), closes)
        except KeyError, ValueError:
            raise Refusal("refusal.bad_window", text=text) from None

    def on(self, day: date, like: datetime) -> tuple[datetime, datetime]:
        last_day = day + timedelta(days=self.closes <= self.opens)
        opens = datetime.combine(day, self.opens, like.tzinfo)
        # Through UTC, a time that the spring change skips becomes one that exists.
        return (
            opens.astimezone(UTC).astimezone(like.tzinfo),
            datetime.combine(last_day, self.closes, like.tzinfo),
        )


def _weekdays(text: str) -> Iterator[int]:
    for span in text.replace(",", " ").split() or ["mon-sun"]:
        first, _, last = span.partition("-")
        start, end = _DAY_NUMBER[first[:3]], _DAY_NUMBER[(last or first)[:3]]
        yield from ((start + step) % 7 for step in range((end - start) % 7 + 1))


@dataclass(frozen=True, slots=True)
class Freeze:
    """`2027-12-20..2028-01-05`, both days included, or a single day."""

    first: date
    last: date

    @classmethod
    def parse(cls, text: str) -> Freeze:
        first, _, last = text.partition("..")
        try:
            days = [date.fromisoformat(day.strip()) for day in (first, last or first)]
        except ValueError:
            raise Refusal("refusal.bad_freeze", text=text) from None
        if days[1] < days[0] or days[1].year > 2200:
            raise Refusal("refusal.bad_freeze", text=text)
        return cls(*days)


def parse_windows(text: str | None) -> list[Window]:
    return [Window.parse(part) for part in (text or "").split(";") if part.strip()]


def parse_freezes(text: str | None) -> list[Freeze]:
    return [Freeze.parse(part) for part in (text or "").split(";") if part.strip()]


def next_opening(now: datetime, windows: Sequence[Window], freezes: Sequence[Freeze]) -> datetime:
    """The first moment from `now` on that is inside a window and outside every freeze."""
    moment = now
    while True:
        moment = _inside_a_window(moment, windows)
        ends = [freeze.last for freeze in freezes if freeze.first <= moment.date() <= freeze.last]
        if not ends:
            return moment
        moment = datetime.combine(max(ends) + timedelta(days=1), time(), now.tzinfo)


def _inside_a_window(moment: datetime, windows: Sequence[Window]) -> datetime:
    # Yesterday's window may still be open.
    days = [moment.date() + timedelta(days=offset) for offset in range(-1, 8)]
    spans = (w.on(day, moment) for w in windows for day in days if day.weekday() in w.days)
    return min((max(opens, moment) for opens, closes in spans if moment < closes), default=moment)


def day_of(moment: datetime, now: datetime) -> date:
    """The team's calendar day at `moment`."""
    return moment.astimezone(now.tzinfo).date()
