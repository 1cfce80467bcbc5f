"""What is due for a connection. `plan`, the scan and the status view all ask here."""

from dataclasses import dataclass
from datetime import datetime, timedelta

from bot.rotation.actions import Due, Remind
from bot.rotation.logins import Login
from bot.rotation.model import Approval, Case, Connection, Protocol, Rotation
from bot.rotation.periods import day_of
from bot.rotation.policy import APPROVAL_PATIENCE, CHECK_EVERY, Policy

EXPIRY_ALERT_DAYS = (30, 14, 7, 1, 0)
# While a person owes the partner an answer, a reminder would be rude, or wrong.
PAUSING_QUESTIONS = frozenset({"reply_unproven", "key_unverified", "removal_claimed"})


@dataclass(frozen=True, slots=True)
class Step:
    action: Due | Remind
    reason: str
    daily: bool = False  # Left to the scan. Other steps are taken as soon as they are due.


def due_steps(case: Case, policy: Policy, now: datetime) -> list[Step]:
    if case.connection.archived_at:
        return []
    steps = (
        next_step(case, policy, now),
        _expiry_alert(case.connection, policy, now),
        _weekly_check(case, policy, now),
    )
    return [step for step in steps if step]


def next_step(case: Case, policy: Policy, now: datetime) -> Step | None:
    """The one thing that moves this connection's rotation forward now."""
    connection, rotation = case.connection, case.open
    if connection.protocol is not Protocol.SFTP or connection.archived_at:
        return None
    if rotation is None:
        return _start(connection, policy, now)
    if rotation.activation:
        # A retirement that drags on must not let the new key expire in turn.
        superseding = None if rotation.operation else _start(connection, policy, now)
        return superseding or _retirement(case, rotation, policy, now)
    # A checklist whose approval no longer holds is replaced by a new request.
    if rotation.stopped or (
        rotation.operation and (case.approved or not rotation.operation_by_hand)
    ):
        return None
    if rotation.lacks_adopted_key:
        ask = Step(Due(connection.id, "ask_adoption"), "key_never_seen", daily=True)
        return None if rotation.adoption_asked_at else ask
    if rotation.confirmation:
        return _approval(case, rotation, policy, now)
    return _exchange(case, rotation, policy, now)


def _start(connection: Connection, policy: Policy, now: datetime) -> Step | None:
    if not connection.recipients:
        return _ask_contact(connection)
    if now.date() < policy.starts_on(connection):
        return None
    reason = "overdue" if connection.expires_on < now.date() else "expires_soon"
    return Step(Due(connection.id, "start"), reason, daily=True)


def _ask_contact(connection: Connection) -> Step | None:
    if connection.contact_asked_at:
        return None
    return Step(Due(connection.id, "ask_contact"), "no_contact", daily=True)


def _exchange(case: Case, rotation: Rotation, policy: Policy, now: datetime) -> Step | None:
    """Outbound we send our key, inbound we ask for theirs; both are chased alike."""
    connection = case.connection
    if not connection.inbound and rotation.new_key is None:
        return Step(Due(connection.id, "make_key"), "started")
    if not connection.recipients:
        return _ask_contact(connection)
    if not set(connection.recipients) & set(rotation.emailed_to):
        return Step(Due(connection.id, "send"), "new_contact" if rotation.emailed_at else "started")
    if rotation.stage >= len(policy.reminder_days(rotation)) and not _paused(case, rotation, now):
        return Step(Due(connection.id, "escalate"), "partner_silent")
    return _reminder(case, rotation, policy, now)


def _paused(case: Case, rotation: Rotation, now: datetime) -> bool:
    promised = rotation.promised_for is not None and now.date() <= rotation.promised_for
    # "Add it beside the other" is no use to a partner who can hold only one.
    one_key = rotation.single_key_at is not None and not rotation.activation
    return promised or one_key or bool(case.questions & PAUSING_QUESTIONS)


def _reminder(case: Case, rotation: Rotation, policy: Policy, now: datetime) -> Step | None:
    today = now.date()
    if rotation.chased_from is None or _paused(case, rotation, now):
        return None
    if not (rotation.compromised or policy.is_working_day(today)):
        return None
    if rotation.last_mail_at and day_of(rotation.last_mail_at, now) == today:
        return None
    elapsed = (today - rotation.chased_from).days
    # Only the latest one: after an outage the partner gets one mail, not the backlog.
    stage = len([days for days in policy.reminder_days(rotation) if days <= elapsed])
    if stage <= rotation.stage:
        return None
    reason = "old_key_remains" if rotation.activation else "no_confirmation"
    return Step(Remind(case.connection.id, stage), reason, daily=True)


def _approval(case: Case, rotation: Rotation, policy: Policy, now: datetime) -> Step | None:
    connection, request = case.connection, case.bound_request
    if request is None:
        reason = "request_outdated" if case.request else "confirmed"
        return Step(Due(connection.id, "request_approval"), reason)
    if request.state is Approval.APPROVED:
        if case.contested or awaits_agreed_time(rotation, now):
            return None
        ready = policy.activation_time(connection, rotation, now) <= now
        return Step(Due(connection.id, "activate"), "approved") if ready else None
    if request.state is Approval.REFUSED:
        return None
    if now >= request.expires_at:
        return Step(Due(connection.id, "request_approval"), "token_expired")
    if request.chased_at is None and now - request.issued_at >= APPROVAL_PATIENCE:
        return Step(Due(connection.id, "chase_approval"), "approvers_silent")
    return None


def awaits_agreed_time(rotation: Rotation, now: datetime) -> bool:
    """With one key only, both sides must switch together, unless theirs is already done."""
    if rotation.single_key_at is None or rotation.last_login is Login.WORKS:
        return False
    return rotation.scheduled_for is None or now >= rotation.scheduled_for + timedelta(hours=1)


def _retirement(case: Case, rotation: Rotation, policy: Policy, now: datetime) -> Step | None:
    connection = case.connection
    if rotation.stopped or rotation.operation or rotation.activated_at is None:
        return None
    overlap_over = now.date() >= policy.overlap_ends(rotation, day_of(rotation.activated_at, now))
    if rotation.released_at:
        early = now < policy.retirement_time(connection, rotation, now)
        return None if early else Step(Due(connection.id, "retire_old_key"), "old_key_released")
    if not connection.recipients:
        return None
    if rotation.release_asked_at is None:
        urgent = rotation.compromised
        ask = Step(Due(connection.id, "ask_release"), "overlap_over", daily=not urgent)
        return ask if overlap_over and (urgent or policy.is_working_day(now.date())) else None
    return _reminder(case, rotation, policy, now)


def _expiry_alert(connection: Connection, policy: Policy, now: datetime) -> Step | None:
    """Once at each threshold, then weekly while expired."""
    today, expires_on = now.date(), connection.expires_on
    rotated_here = connection.protocol is Protocol.SFTP
    thresholds = (7, 0) if rotated_here else (policy.start_days_before_expiry, *EXPIRY_ALERT_DAYS)
    left = (expires_on - today).days
    crossed = [days for days in thresholds if left <= days]
    if not crossed:
        return None
    due_on = today - timedelta(days=6) if left < -6 else expires_on - timedelta(days=min(crossed))
    if connection.expiry_alerted_on and connection.expiry_alerted_on >= due_on:
        return None
    reason = "expired" if left < 0 else "expires_soon" if rotated_here else "not_sftp"
    return Step(Due(connection.id, "alert_expiry"), reason, daily=True)


def _weekly_check(case: Case, policy: Policy, now: datetime) -> Step | None:
    connection = case.connection
    if connection.active_key is None or connection.test or not policy.is_working_day(now.date()):
        return None
    checkable = case.destination.kind != "manual" if connection.inbound else connection.can_log_in
    if not checkable or (case.open and case.open.operation):
        return None
    if connection.checked_on and now.date() - connection.checked_on < CHECK_EVERY:
        return None
    return Step(Due(connection.id, "check"), "weekly", daily=True)
