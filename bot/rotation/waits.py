"""Who each connection is waiting for. Nothing waits without an owner and a deadline."""

from dataclasses import dataclass, replace
from datetime import date, datetime, time, timedelta

from bot.rotation.model import Approval, Case, Protocol, Rotation
from bot.rotation.people import Role
from bot.rotation.periods import day_of
from bot.rotation.policy import APPROVAL_PATIENCE, Policy
from bot.rotation.steps import awaits_agreed_time


@dataclass(frozen=True, slots=True)
class Wait:
    reason: str
    owner: Role | None  # None: the partner or the clock, which the daemon watches by itself.
    deadline: datetime

    def late(self, now: datetime) -> bool:
        return self.owner is not None and now >= self.deadline


def wait_of(case: Case, policy: Policy, now: datetime) -> Wait | None:
    """The most pressing wait: a person's comes before the partner's or the clock's."""
    connection, rotation = case.connection, case.open
    if connection.archived_at:
        return None
    wait = _rotation_wait(case, rotation, policy, now) if rotation else None
    if wait and wait.owner:
        return wait
    if connection.trouble and connection.trouble_since:
        return _for_person(connection.trouble, connection.trouble_since, policy, now)
    if connection.protocol is Protocol.SFTP and not connection.recipients:
        asked = _for_person("needs_contact", connection.contact_asked_at or now, policy, now)
        # Months before it is needed, a missing address is no reason to alarm the whole team.
        needed = min(policy.starts_on(connection), connection.expires_on)
        start = datetime.combine(needed, time(), now.tzinfo)
        return asked if rotation else replace(asked, deadline=max(asked.deadline, start))
    if wait is None and connection.expires_on < now.date():
        return _for_person("expired", _end_of(connection.expires_on, now), policy, now)
    return wait


def stands_until(case: Case, wait: Wait, now: datetime) -> datetime | None:
    """When the clock alone may turn this wait into another, midnight aside."""
    if case.open and case.open.single_key_at:  # The agreed time can lapse under any wait.
        return now
    return None if wait.owner else wait.deadline


def _rotation_wait(case: Case, rotation: Rotation, policy: Policy, now: datetime) -> Wait | None:
    if rotation.escalated_at:
        return _for_person("escalated", rotation.escalated_at, policy, now, Role.SECURITY)
    if rotation.held_at:
        return _for_person("held", rotation.held_at, policy, now)
    if rotation.operation and rotation.operation_since:
        if rotation.operation_by_hand:
            return _for_person(
                f"manual_{rotation.operation}", rotation.operation_since, policy, now
            )
        return _watched("target", rotation.operation_since + timedelta(hours=1), policy, now)
    if rotation.released_at:
        return Wait("retirement", None, policy.retirement_time(case.connection, rotation, now))
    if rotation.activated_at:
        return _release_wait(rotation, rotation.activated_at, policy, now)
    if rotation.lacks_adopted_key:
        return _for_person("needs_key", rotation.opened_at, policy, now)
    if rotation.single_key_at and awaits_agreed_time(rotation, now):
        return _for_person("needs_time", rotation.single_key_at, policy, now)
    if rotation.confirmation:
        return _approval_wait(case, rotation, policy, now)
    if rotation.emailed_at is None:
        return _watched("sending", rotation.opened_at + timedelta(hours=1), policy, now)
    if rotation.promised_for and now.date() <= rotation.promised_for:
        return Wait("paused", None, _end_of(rotation.promised_for, now))
    deadline = max(rotation.deadline, rotation.promised_for or date.min)
    return _watched("partner", _end_of(deadline, now), policy, now)


def _approval_wait(case: Case, rotation: Rotation, policy: Policy, now: datetime) -> Wait:
    if case.request and case.request.state is Approval.APPROVED:
        return Wait("window", None, policy.activation_time(case.connection, rotation, now))
    # From the confirmation, so that a reissued token does not quieten the alarm.
    return Wait("approval", Role.APPROVER, (rotation.confirmed_at or now) + APPROVAL_PATIENCE)


def _release_wait(
    rotation: Rotation, activated_at: datetime, policy: Policy, now: datetime
) -> Wait:
    overlap_ends = policy.overlap_ends(rotation, day_of(activated_at, now))
    if rotation.release_asked_at is None:
        return _watched("overlap", _end_of(policy.working_day_from(overlap_ends), now), policy, now)
    last_reminder = policy.reminder_days(rotation)[-1]
    deadline = (rotation.chased_from or overlap_ends) + timedelta(days=last_reminder)
    return _watched("release", _end_of(policy.working_day_from(deadline), now), policy, now)


def _for_person(
    reason: str, since: datetime, policy: Policy, now: datetime, owner: Role = Role.OPERATOR
) -> Wait:
    return Wait(reason, owner, policy.takeover_at(since.astimezone(now.tzinfo)))


def _watched(reason: str, deadline: datetime, policy: Policy, now: datetime) -> Wait:
    """The daemon's own wait, which an operator inherits once its deadline has passed."""
    if now < deadline:
        return Wait(reason, None, deadline)
    return _for_person(f"{reason}_late", deadline, policy, now)


def _end_of(day: date, now: datetime) -> datetime:
    return datetime.combine(day, time(23, 59), now.tzinfo)
