"""The turns of a rotation that no single agent owns: start, confirm, stop, resume, cancel."""

from collections.abc import Callable
from datetime import date, timedelta

from bot.agents import notices
from bot.faults import Refusal
from bot.rotation import actions as do
from bot.rotation.effects import News
from bot.rotation.logins import Login
from bot.rotation.model import Approval, Basis, Case, Operation, Protocol, Rotation
from bot.rotation.people import Role
from bot.rotation.policy import SAFETY_MARGIN
from bot.rotation.rights import eligible
from bot.store import approvals, connections, keyring, proposals, rotations
from bot.store.work import Work

NO_OPERATION = {"operation": None, "operation_since": None, "operation_by_hand": False}
NO_CONFIRMATION = {"confirmed_at": None, "confirmation": None, "confirmed_by": None}
NOT_STOPPED = {"escalated_at": None, "escalation": None, "held_at": None}
# An escalation's buttons, where they are more or other than Resume.
_WAYS_OUT: dict[str, tuple[Callable[[int], do.Action], ...]] = {
    "partner_silent": (do.Resume, do.Confirm),
    "host_key_changed": (),
    "key_refused": (do.Probe, do.Resume),
    "rollback_failed": (do.Rollback, do.Resume),
    "outcome_unknown": (do.Done, do.Resume),
}


def in_progress(case: Case) -> Rotation:
    if case.open is None:
        raise Refusal("refusal.no_rotation", name=case.connection.name)
    return case.open


def before_activation(case: Case) -> Rotation:
    rotation = in_progress(case)
    if rotation.activation:
        raise Refusal("refusal.already_activated", name=case.connection.name)
    return rotation


def require_idle_target(case: Case) -> None:
    if case.open and case.open.operation and not case.open.operation_by_hand:
        raise Refusal("refusal.target_busy", name=case.connection.name)
    if case.open and case.open.escalation == "outcome_unknown":
        raise Refusal("refusal.look_first", name=case.connection.name)


def eligible_approvers(work: Work, case: Case) -> list[str]:
    people = work.settings.holding(Role.APPROVER)
    reachable = [person.name for person in people if person.email or work.settings.telegram]
    return eligible(reachable, case, work.policy)


def require_an_approver(work: Work, connection: int) -> None:
    case = work.case(connection)
    if not eligible_approvers(work, case):
        raise Refusal("refusal.no_approver_left", name=case.connection.name)


def involve(work: Work, rotation: Rotation) -> None:
    """Bar the acting people from approving this rotation."""
    if work.actor.hands:
        involved = tuple(dict.fromkeys((*rotation.involved, *work.actor.hands)))
        rotations.change(work.tx, rotation, involved=involved)
        require_an_approver(work, rotation.connection_id)


def void_request(work: Work, rotation: Rotation) -> None:
    if approvals.void(work.tx, rotation.id, work.now):
        work.record("request_voided", rotation)


def start(work: Work, case: Case, *, compromised: bool = False) -> Rotation:
    connection, unfinished = case.connection, case.open
    if unfinished:  # Activated, but its old key was never retired: the new rotation takes that on.
        end(work, unfinished)
        work.record("superseded", unfinished)
    earlier = unfinished or case.latest
    left_over = () if earlier is None or earlier.retired_at else earlier.former_keys
    draft = Rotation(
        connection_id=connection.id,
        reference=rotations.new_reference(),
        opened_at=work.now,
        deadline=work.policy.deadline(connection.expires_on, work.today, compromised=compromised),
        old_expires_on=connection.expires_on,
        old_key=connection.active_key,
        older_keys=tuple(key for key in left_over if key != connection.active_key),
        compromised=compromised,
    )
    [rotation] = rotations.add_all(work.tx, [draft])
    connections.change(work.tx, connection, next_attempt_on=None)
    work.record("started", rotation, reference=rotation.reference, compromised=compromised)
    return rotation


def rotate(work: Work, case: Case, *, compromised: bool) -> None:
    connection = case.connection
    if connection.protocol is not Protocol.SFTP:
        raise Refusal("refusal.not_sftp", name=connection.name)
    if not connection.recipients:
        raise Refusal("refusal.no_contact", name=connection.name)
    require_idle_target(case)
    if case.open and not case.open.activation:
        if not (compromised or case.open.lacks_adopted_key):
            raise Refusal("refusal.already_rotating", name=connection.name)
        _abandon(work, case.open, work.today)  # Its key may have leaked with the other.
    if compromised and connection.active_key:
        keyring.change(work.tx, connection.active_key, banned_at=work.now)
        work.record("key_banned", connection, fingerprint=connection.active_key)
    involve(work, start(work, work.case(connection.id), compromised=compromised))


def restart(work: Work, case: Case) -> None:
    rotation = in_progress(case)
    if not rotation.lacks_adopted_key:
        raise Refusal("refusal.not_adopted", name=case.connection.name)
    _abandon(work, rotation, work.today)
    start(work, work.case(case.connection.id))


def cancel(work: Work, case: Case, next_attempt_on: date) -> None:
    rotation = before_activation(case)
    require_idle_target(case)
    if rotation.compromised:
        raise Refusal("refusal.must_replace", name=case.connection.name)
    if next_attempt_on <= work.today:
        raise Refusal("refusal.past_date", day=next_attempt_on)
    _abandon(work, rotation, next_attempt_on)
    connections.change(work.tx, case.connection, next_attempt_on=next_attempt_on)
    if next_attempt_on >= case.connection.expires_on:
        work.record("left_to_expire", case.connection, expires_on=case.connection.expires_on)


def _abandon(work: Work, rotation: Rotation, next_attempt_on: date) -> None:
    end(work, rotation)
    work.record("cancelled", rotation, next_attempt_on=next_attempt_on)


def end(work: Work, rotation: Rotation) -> None:
    """Close it unfinished. An activation stays on record; anything short of one is dropped."""
    if not rotation.activation:
        void_request(work, rotation)
        drop_key(work, rotation)
        rotations.change(work.tx, rotation, cancelled=True)
    _close(work, rotation)


def drop_key(work: Work, rotation: Rotation) -> None:
    """A key of ours that was mailed may be installed: it is kept until its removal is proven."""
    if (key := keyring.find(work.tx, rotation.new_key)) is None:
        return
    if key.held and rotation.emailed_at:
        rotations.change(work.tx, rotation, older_keys=(*rotation.older_keys, key.fingerprint))
    else:
        keyring.retire(work.tx, key.fingerprint, work.now)


def _close(work: Work, rotation: Rotation) -> None:
    rotations.change(work.tx, rotation, closed_at=work.now, **NO_OPERATION)
    proposals.withdraw_for(work.tx, rotation.id, work.now)


def complete(work: Work, rotation: Rotation) -> None:
    _close(work, rotations.change(work.tx, rotation, retired_at=work.now, **NOT_STOPPED))


def confirm(work: Work, rotation: Rotation, basis: Basis, by: str | None = None) -> None:
    confirmed_at = rotation.confirmed_at if rotation.confirmation else work.now
    facts = {"confirmed_at": confirmed_at, "confirmation": basis, "confirmed_by": by}
    rotations.change(work.tx, rotation, promised_for=None, **facts)
    proposals.withdraw_for(work.tx, rotation.id, work.now)
    inbound = connections.get(work.tx, rotation.connection_id).inbound
    work.record(
        "confirmed", rotation, basis=basis, by=by, fingerprint=rotation.new_key, inbound=inbound
    )
    if rotation.escalated_at and basis is not Basis.VOUCHED:
        notices.propose(work, "resume_confirmed", [do.Resume(rotation.connection_id)], rotation)


def vouch(work: Work, rotation: Rotation) -> None:
    """A person's word confirms the rotation, and sets a stopped one going again."""
    involve(work, rotation)
    confirm(work, rotation, Basis.VOUCHED, work.actor.name)
    if rotation.stopped:
        resume(work, work.case(rotation.connection_id))


def release(work: Work, rotation: Rotation, basis: Basis, by: str | None = None) -> None:
    """The partner's side no longer has, or no longer uses, the old key."""
    rotations.change(work.tx, rotation, released_at=work.now, release=basis)
    proposals.withdraw_for(work.tx, rotation.id, work.now)
    work.record("released", rotation, basis=basis, by=by)
    if rotation.operation is Operation.ROLLBACK and rotation.operation_by_hand:
        escalate(work, rotations.change(work.tx, rotation, **NO_OPERATION), "too_late_to_go_back")


def escalate(work: Work, rotation: Rotation, reason: str, detail: str = "") -> None:
    rotations.change(work.tx, rotation, escalated_at=work.now, escalation=reason)
    work.record("escalated", rotation, reason=reason, detail=detail)
    connection = rotation.connection_id
    facts = {"reason": reason, "detail": detail}
    ways = _WAYS_OUT.get(reason, (do.Resume,))
    offers = tuple(way(connection) for way in ways if way is not do.Confirm or rotation.new_key)
    news = News("news.escalated", connection, facts, offers=offers)
    notices.tell(work, notices.audience(work, Role.SECURITY, Role.OPERATOR), news, urgent=True)


def hold(work: Work, case: Case) -> None:
    rotation = in_progress(case)
    rotations.change(work.tx, rotation, held_at=rotation.held_at or work.now)
    work.record("held", rotation)


def pause_until(work: Work, case: Case, promised: date) -> None:
    rotation = in_progress(case)
    if promised < work.today:
        raise Refusal("refusal.past_date", day=promised)
    if rotation.confirmation and not rotation.activation:
        raise Refusal("refusal.no_reminders_left", name=case.connection.name)
    until = min(promised, case.connection.expires_on - SAFETY_MARGIN)
    if until < work.today or rotation.compromised:
        raise Refusal("refusal.too_late_to_pause", name=case.connection.name)
    # The next reminder falls due after that day, and the later ones keep their spacing.
    days = work.policy.reminder_days(rotation)
    stage = min(rotation.stage, len(days) - 1)
    shifted = until + timedelta(days=1 - days[stage])
    chased_from = rotation.chased_from and max(rotation.chased_from, shifted)
    rotations.change(work.tx, rotation, promised_for=until, chased_from=chased_from, stage=stage)
    work.record("paused", rotation, promised=promised, until=until)


def resume(work: Work, case: Case) -> None:
    rotation = in_progress(case)
    if not (rotation.stopped or rotation.promised_for):
        raise Refusal("refusal.not_stopped", name=case.connection.name)
    if rotation.last_login is Login.HOST_KEY_CHANGED and not rotation.activation:
        raise Refusal("refusal.host_key_first", name=case.connection.name)
    if case.request and case.request.state is Approval.REFUSED and not rotation.activation:
        void_request(work, rotation)
    if rotation.escalation == "outcome_unknown":  # They looked: it did not happen.
        rotations.change(work.tx, rotation, **NO_OPERATION)
    chased_from = rotation.chased_from and work.today
    facts = {"promised_for": None, "stage": 0, "chased_from": chased_from}
    rotations.change(work.tx, rotation, **NOT_STOPPED, **facts)
    proposals.withdraw_for(work.tx, rotation.id, work.now, "resume_confirmed")
    work.record("resumed", rotation)
