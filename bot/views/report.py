"""The audit report: one HTML page."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import date, datetime, timedelta
from functools import cache
from statistics import median

from bot.locales.texts import Texts
from bot.rotation.model import Basis, Case, Connection, Rotation
from bot.rotation.names import fold
from bot.rotation.people import Role
from bot.rotation.standing import Standing, standing_of
from bot.rotation.waits import Wait, wait_of
from bot.store import connections, journal, keyring, rotations
from bot.store.keyring import Key, Origin
from bot.store.work import Work
from bot.views import page, status
from bot.views.message import Attachment, Message

_YEAR = timedelta(days=365)
_ROUTINE = ("approval", "manual_")  # A person's wait that blocks nothing until it is late.
_KNOWN_BY = {
    Basis.PROVEN: "proven",
    Basis.TARGET: "target",
    Basis.VERIFIED_SENDER: "partner",
    Basis.UNVERIFIED_SENDER: "partner",
    Basis.VOUCHED: "vouched",
    Basis.TABLE: "table",
    None: "pending",
}


@dataclass(frozen=True, slots=True)
class Row:
    case: Case
    key: Key | None  # The one in use, if Relève has seen it.
    made_by: Rotation | None
    standing: Standing


@dataclass(frozen=True, slots=True)
class Concern:
    row: Row
    what: str
    owners: list[str]


@dataclass(frozen=True, slots=True)
class Share:
    within: int
    total: int

    @property
    def percent(self) -> int:
        """Rounded down, so that 100 means all."""
        return self.within * 100 // max(self.total, 1)


def message(work: Work, t: Texts) -> Message:
    content, share = html(work, t)
    attachment = Attachment(f"releve-{work.today}.html", "text/html", content)
    title = t("report.message_title", day=work.today, share=share)
    body = t("report.message", head=journal.head(work.tx))
    return Message(title, body, attachments=(attachment,))


def html(work: Work, t: Texts) -> tuple[bytes, Share]:
    keys = {key.fingerprint: key for key in keyring.alive_since(work.tx, work.now - _YEAR)}
    history = rotations.relevant_since(work.tx, work.now - _YEAR)
    rows = _rows(work, keys, history)
    real = [row for row in rows if row.standing is not Standing.TEST]
    share = Share(sum(row.standing.within_policy for row in real), len(real))
    named = {row.case.connection.id: row.case.connection for row in real}
    recent = [
        one
        for one in history
        if one.activation is not Basis.TABLE and _within_a_year(one.activated_at, work.now)
    ]
    archived = [one for one in connections.archived(work.tx) if not one.test]
    not_tests = named.keys() | {one.id for one in archived}
    counted = [one for one in recent if one.connection_id in not_tests]
    content = page.render(
        "report",
        t,
        word=cache(t),  # Thousands of rows repeat a few texts.
        organisation=work.settings.organisation,
        policy=work.policy,
        now=work.now,
        head=journal.head(work.tx),
        share=share,
        standings=Counter(row.standing for row in rows),
        unseen=sum(row.key is None for row in real),
        concerns=_concerns(work, t, real),
        months=_months(t, work.today, named.values()),
        expired=sum(one.expires_on < work.today for one in named.values()),
        rotated=len(counted),
        on_time=sum(_on_time(one, work.now) for one in counted),
        rehearsed=len(recent) - len(counted),
        durations=_durations([one for one in counted if not one.adopted_as]),
        known_by={
            stage: Counter(_KNOWN_BY.get(getattr(one, stage)) for one in counted)
            for stage in ("confirmation", "activation", "release")
        },
        real=real,
        archived=archived,
        tests=[row for row in rows if row.standing is Standing.TEST],
        others=_other_keys(work, keys.values(), real),
    )
    return content, share


def _rows(work: Work, keys: dict[str, Key], history: list[Rotation]) -> list[Row]:
    by_key = {(one.connection_id, one.new_key): one for one in history if one.activation}
    # A key that we never saw has no record to carry its ban.
    leaked = {(one.connection_id, one.old_key) for one in history if one.compromised}
    rows = []
    for case in sorted(work.cases(), key=lambda case: fold(case.connection.name)):
        row = case.connection
        key, made_by = keys.get(row.active_key or ""), by_key.get((row.id, row.active_key))
        banned = (row.id, row.active_key) in leaked or bool(key and key.banned_at)
        standing = standing_of(row, made_by, work.policy, work.now, banned=banned)
        rows.append(Row(case, key, made_by, standing))
    return rows


def _concerns(work: Work, t: Texts, rows: list[Row]) -> list[Concern]:
    operators = [person.name for person in work.settings.in_charge(Role.OPERATOR)]
    concerns = []
    for row in sorted(rows, key=lambda row: row.case.connection.expires_on):
        case, wait = row.case, wait_of(row.case, work.policy, work.now)
        if row.standing.within_policy and not (wait and _blocks(wait, work.now)):
            continue
        if wait and wait.reason != "expired":
            what = t(f"wait.{wait.reason}", case=case, rotation=case.open, deadline=wait.deadline)
        else:
            what = t("report.idle", protocol=case.connection.protocol)
        concerns.append(Concern(row, what, status.owners(work, wait) or operators))
    return concerns


def _blocks(wait: Wait, now: datetime) -> bool:
    return wait.owner is not None and (wait.late(now) or not wait.reason.startswith(_ROUTINE))


def _months(t: Texts, today: date, rows: Iterable[Connection]) -> list[tuple[str, int, int]]:
    """Name, year and expiries still to come, for this month and the next eleven."""
    due = Counter(row.expires_on.replace(day=1) for row in rows if row.expires_on >= today)
    numbers = range(today.month - 1, today.month + 11)
    firsts = (date(today.year + number // 12, number % 12 + 1, 1) for number in numbers)
    names = t("common.short_months").split()
    return [(names[day.month - 1], day.year, due[day]) for day in firsts]


def _durations(done: Sequence[Rotation]) -> dict[str, tuple[int, float, float]]:
    """For each phase: how many rotations went through it, its median and its longest, in days."""
    phases: dict[str, list[tuple[datetime | None, datetime | None]]] = {
        "partner": [(one.opened_at, one.confirmed_at) for one in done],
        "ours": [(one.confirmed_at, one.activated_at) for one in done],
        "activation": [(one.opened_at, one.activated_at) for one in done],
        "retirement": [(one.activated_at, one.retired_at) for one in done],
    }
    days = {
        phase: [(end - start) / timedelta(days=1) for start, end in spans if start and end]
        for phase, spans in phases.items()
    }
    return {phase: (len(each), median(each), max(each)) for phase, each in days.items() if each}


def _other_keys(
    work: Work, keys: Iterable[Key], rows: list[Row]
) -> list[tuple[Connection, Key, str, datetime]]:
    """Those coming into use or going out of it, and those that went within a year."""
    by_connection: dict[int | None, list[Key]] = {}
    for key in keys:
        by_connection.setdefault(key.connection_id, []).append(key)
    listed = []
    for case in (row.case for row in rows):
        for key in by_connection.get(case.connection.id, ()):
            if key.fingerprint == case.connection.active_key or key.origin is Origin.OFFERED:
                continue
            if key.retired_at:
                served = key.activated_at or key.origin is Origin.IMPORTED
                state, since = "retired" if served else "unused", key.retired_at
            elif case.open and key.fingerprint == case.open.new_key:
                state, since = "coming", key.created_at
            else:
                state, since = "going", (case.open and case.open.activated_at) or key.created_at
            if not key.retired_at or _within_a_year(since, work.now):
                listed.append((case.connection, key, state, since))
    return listed


def _within_a_year(moment: datetime | None, now: datetime) -> bool:
    return moment is not None and now - moment <= _YEAR


def _on_time(rotation: Rotation, now: datetime) -> bool:
    assert rotation.activated_at
    return rotation.activated_at.astimezone(now.tzinfo).date() <= rotation.old_expires_on
