"""The calendar agent: agreed times, and invitations that follow the rotation."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from bot.agents import lifecycle, notices
from bot.faults import Refusal
from bot.rotation.effects import Invitation, Occasion
from bot.rotation.model import Case, Rotation
from bot.rotation.people import Role
from bot.rotation.steps import awaits_agreed_time
from bot.store import invitations, rotations
from bot.store.invitations import Sent
from bot.store.work import Work


def schedule(work: Work, case: Case, at: datetime) -> Rotation:
    """An agreed time stands in for the window, but not against a freeze."""
    rotation = lifecycle.before_activation(case)
    lifecycle.require_idle_target(case)
    if at <= work.now:
        raise Refusal("refusal.past_time", at=at)
    day = at.astimezone(work.now.tzinfo).date()
    for freeze in work.policy.freezes(case.connection):
        if freeze.first <= day <= freeze.last and not rotation.compromised:
            raise Refusal("refusal.frozen", first=freeze.first, last=freeze.last)
    # A checklist that is out already comes again at the agreed time.
    recalled = {} if rotation.escalated_at else lifecycle.NO_OPERATION
    work.record("scheduled", rotation, at=at)
    return rotations.change(work.tx, rotation, scheduled_for=at, **recalled)


def keep_invitations(work: Work, case: Case) -> None:
    """Send, move or cancel, so that the team's calendars show what is planned now."""
    number = case.connection.id
    sent = invitations.of_connection(work.tx, number)
    planned = {uid: (occasion, at) for uid, occasion, at in _planned(work, case)}
    for uid, (occasion, at) in planned.items():
        earlier = sent.get(uid)
        if earlier is None or earlier.cancelled or earlier.at != at:
            sequence = earlier.sequence + 1 if earlier else 0
            _send(work, Sent(uid, number, occasion, sequence, at, cancelled=False))
    for uid, earlier in sent.items():
        if uid not in planned and not earlier.cancelled and earlier.at > work.now:
            _send(work, replace(earlier, sequence=earlier.sequence + 1, cancelled=True))


def _planned(work: Work, case: Case) -> Iterator[tuple[str, Occasion, datetime]]:
    rotation, policy = case.open, work.policy
    if rotation is None or rotation.stopped or rotation.activation or rotation.operation:
        return
    domain = work.settings.mail.address.partition("@")[2]
    if rotation.scheduled_for or (case.approved and not awaits_agreed_time(rotation, work.now)):
        # In the hour that autumn repeats, times of two zones never compare equal (PEP 495).
        at = policy.activation_time(case.connection, rotation, work.now).astimezone(UTC)
        if at > work.now and (case.approved or at == rotation.scheduled_for):
            yield f"{rotation.reference}-activation@{domain}", "activation", at
    days = policy.reminder_days(rotation)
    warned = 0 < rotation.stage == len(days) - 1
    if warned and rotation.chased_from and not rotation.confirmation:
        at = policy.morning_from(rotation.chased_from + timedelta(days=days[-1]), work.now)
        yield f"{rotation.reference}-escalation@{domain}", "escalation", at


def _send(work: Work, sent: Sent) -> None:
    invitations.put(work.tx, sent)
    topic = Invitation(
        sent.connection_id, sent.occasion, sent.uid, sent.sequence, sent.at, sent.cancelled
    )
    also = Role.SECURITY if sent.occasion == "escalation" else Role.OPERATOR
    for person in notices.audience(work, Role.OPERATOR, also):
        notices.mail(work, person, topic)
