"""The team's `[policy]`, and the dates that follow from it.

Every `now` in this package is an aware time in the team's zone, so `now.date()` is their today.
"""

from collections.abc import Container, Iterable
from datetime import date, datetime, time, timedelta
from functools import cache
from operator import attrgetter
from typing import Annotated, Literal, Self

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    field_validator,
    model_validator,
)

from bot.faults import BadSetting, Refusal
from bot.rotation.model import Basis, Connection, Rotation
from bot.rotation.periods import (
    WEEKDAYS,
    Freeze,
    Window,
    day_of,
    next_opening,
    parse_freezes,
    parse_windows,
)

SAFETY_MARGIN = timedelta(days=14)  # Kept free before expiry, for approval and activation.
TOKEN_LIFETIME = timedelta(days=7)
APPROVAL_PATIENCE = timedelta(hours=24)
TAKEOVER_WORKING_DAYS = 2
CHECK_EVERY = timedelta(days=7)
URGENT_REMINDERS = (1, 2, 3)

Weekday = Literal["mon", "tue", "wed", "thu", "fri", "sat", "sun"]


class Policy(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True, defer_build=True)

    scan_at: time = time(8)
    start_days_before_expiry: PositiveInt = 60
    remind_after_days: Annotated[tuple[PositiveInt, ...], Field(min_length=1)] = (3, 7, 10)
    key_lifetime_days: PositiveInt = 365
    keep_anniversary: bool = False
    overlap_days: NonNegativeInt = 7
    working_days: Annotated[tuple[Weekday, ...], Field(min_length=1)] = (
        "mon", "tue", "wed", "thu", "fri",
    )  # fmt: skip
    holidays: str | None = None
    activation_windows: tuple[str, ...] = ()
    freeze_periods: tuple[str, ...] = ()
    bulk_limit: PositiveInt = 10
    daily_mails_per_address: PositiveInt = 20
    allow_self_approval: bool = False

    @field_validator("scan_at")
    @classmethod
    def _on_the_teams_clock(cls, at: time) -> time:
        if at.tzinfo:  # `scan_at = 8` arrives as eight seconds past midnight, UTC.
            raise BadSetting("setting.time")
        return at

    @field_validator("remind_after_days")
    @classmethod
    def _rising(cls, days: tuple[int, ...]) -> tuple[int, ...]:
        if list(days) != sorted(set(days)):
            raise BadSetting("setting.rising")
        return days

    @field_validator("holidays")
    @classmethod
    def _known_country(cls, country: str | None) -> str | None:
        try:
            _public_holidays(country)
        except NotImplementedError:
            raise BadSetting("setting.country") from None
        return country

    @field_validator("activation_windows")
    @classmethod
    def _readable_windows(cls, texts: tuple[str, ...]) -> tuple[str, ...]:
        try:
            parse_windows(";".join(texts))
        except Refusal:
            raise BadSetting("setting.window") from None
        return texts

    @field_validator("freeze_periods")
    @classmethod
    def _readable_freezes(cls, texts: tuple[str, ...]) -> tuple[str, ...]:
        try:
            parse_freezes(";".join(texts))
        except Refusal:
            raise BadSetting("setting.freeze") from None
        return texts

    @model_validator(mode="after")
    def _a_key_outlives_its_rotation(self) -> Self:
        if self.key_lifetime_days <= self.start_days_before_expiry + self.overlap_days:
            raise BadSetting("setting.lifetime")
        return self

    def is_working_day(self, day: date) -> bool:
        return WEEKDAYS[day.weekday()] in self.working_days and (
            day not in _public_holidays(self.holidays)
        )

    def working_day_from(self, day: date) -> date:
        while not self.is_working_day(day):
            day += timedelta(days=1)
        return day

    def morning_from(self, day: date, like: datetime) -> datetime:
        """The hour of the scan, on the first working day from `day` on."""
        return datetime.combine(self.working_day_from(day), self.scan_at, like.tzinfo)

    def takeover_at(self, since: datetime) -> datetime:
        """When a wait that began at `since` (in the team's zone) becomes everyone's."""
        day = since.date()
        for _ in range(TAKEOVER_WORKING_DAYS):
            day = self.working_day_from(day + timedelta(days=1))
        return datetime.combine(day, since.timetz())

    def starts_on(self, connection: Connection) -> date:
        if connection.next_attempt_on:
            return connection.next_attempt_on
        return connection.expires_on - timedelta(days=self.start_days_before_expiry)

    def reminder_days(self, rotation: Rotation) -> tuple[int, ...]:
        return URGENT_REMINDERS if rotation.compromised else self.remind_after_days

    def deadline(self, expires_on: date, today: date, *, compromised: bool = False) -> date:
        """The date given to the partner: before the margin if there is time, and never past."""
        if compromised:
            return today + timedelta(days=URGENT_REMINDERS[0])
        shortest = self.working_day_from(today + timedelta(days=self.remind_after_days[-1]))
        if today < expires_on < shortest:
            return expires_on
        wanted = expires_on - SAFETY_MARGIN
        while wanted > shortest and not self.is_working_day(wanted):
            wanted -= timedelta(days=1)
        return max(wanted, shortest)

    def new_expiry(self, rotation: Rotation, today: date) -> date:
        lifetime = timedelta(days=self.key_lifetime_days)
        anniversary = rotation.old_expires_on + lifetime
        # Not for a key so late that it would be due again at once, or so early as to live twice.
        lead = timedelta(days=self.start_days_before_expiry)
        usable = today + lead < anniversary <= today + lifetime + lead
        return anniversary if self.keep_anniversary and usable else today + lifetime

    def overlap_ends(self, rotation: Rotation, activated_on: date) -> date:
        at_once = rotation.compromised or rotation.single_key_at
        return activated_on + timedelta(days=0 if at_once else self.overlap_days)

    def freezes(self, connection: Connection) -> list[Freeze]:
        return [*map(Freeze.parse, self.freeze_periods), *parse_freezes(connection.freeze)]

    def activation_time(
        self, connection: Connection, rotation: Rotation, now: datetime
    ) -> datetime:
        """When an approved key goes live; `now` if nothing holds it back."""
        agreed = rotation.scheduled_for and rotation.scheduled_for.astimezone(now.tzinfo)
        freezes = [] if rotation.compromised else self.freezes(connection)
        # An agreed time that was missed, by a late approval or an outage, is agreed no longer.
        if agreed and now < agreed + timedelta(hours=1):
            if next_opening(agreed, (), freezes) == agreed:
                return max(agreed, now)
            now = max(agreed, now)
        if rotation.compromised:
            return now
        windows = parse_windows(connection.window) or [*map(Window.parse, self.activation_windows)]
        return next_opening(now, windows, freezes) if windows else self._thaw(now, freezes)

    def retirement_time(
        self, connection: Connection, rotation: Rotation, now: datetime
    ) -> datetime:
        """When the old key leaves our side, once the partner has given it up."""
        if not connection.inbound or rotation.compromised:
            return now
        # One login with the new key does not show that all the partner's jobs have switched.
        if rotation.release is Basis.PROVEN and rotation.activated_at:
            ends = self.overlap_ends(rotation, day_of(rotation.activated_at, now))
            now = max(now, self.morning_from(ends, now))
        return self._thaw(now, self.freezes(connection))

    def _thaw(self, now: datetime, freezes: Iterable[Freeze]) -> datetime:
        """A freeze holds until the team is back, or a flow would change at midnight, unwatched."""
        for freeze in sorted(freezes, key=attrgetter("first")):
            if freeze.first <= now.date():
                now = max(now, self.morning_from(freeze.last + timedelta(days=1), now))
        return now


@cache
def _public_holidays(country: str | None) -> Container[date]:
    if not country:
        return ()
    import holidays  # Slow to import, and most commands never need it.

    code, _, region = country.upper().partition("-")
    return holidays.country_holidays(code, subdiv=region or None)
