"""Install, roll back and retire, on a target or by a person's hand."""

from bot.agents import lifecycle, notices, register
from bot.faults import Refusal
from bot.locales.texts import texts_in
from bot.rotation.effects import Checklist, News, RunTarget
from bot.rotation.logins import Login
from bot.rotation.model import Basis, Case, Operation, Rotation
from bot.rotation.people import Role
from bot.store import connections, keyring, proposals, rotations
from bot.store.work import Work


def may_install(work: Work, case: Case) -> bool:
    """The last gate before a key goes live, whoever installs it."""
    rotation = case.open
    if rotation is None or rotation.activation or not case.approved or case.contested:
        return False
    key = keyring.find(work.tx, rotation.new_key)
    return key is not None and not (key.banned_at or key.retired_at)


def begin(work: Work, case: Case, rotation: Rotation, operation: Operation) -> None:
    try:
        register.check_target(work.settings, case.connection)
        if operation is Operation.INSTALL and case.destination.kind == "key_file":
            register.check_own_place(work.settings, case.connection, connections.everyone(work.tx))
    except Refusal as refusal:
        cause = texts_in(work.settings.language).refusal(refusal)
        lifecycle.escalate(work, rotation, "bad_target", cause)
        return
    if operation is Operation.INSTALL and not may_install(work, case):
        lifecycle.escalate(work, rotation, "key_leaked")
    elif case.destination.kind == "manual":
        hand_over(work, rotation, operation)
    else:
        facts = {"operation": operation, "operation_since": work.now, "operation_by_hand": False}
        rotations.change(work.tx, rotation, **facts)
        work.record("target_started", rotation, operation=operation, target=str(case.destination))
        key = f"target:{rotation.id}:{operation}"
        work.queue(RunTarget(rotation.id, operation), key=key, connection=case.connection.id)


def hand_over(work: Work, rotation: Rotation, operation: Operation) -> None:
    facts = {"operation": operation, "operation_since": work.now, "operation_by_hand": True}
    rotations.change(work.tx, rotation, **facts)
    work.record("handed_over", rotation, operation=operation)
    notices.tell_operators(work, Checklist(rotation.connection_id), urgent=True)


def withhold(work: Work, rotation: Rotation) -> None:
    """Something changed between the order and its turn: the target is left alone."""
    work.record("target_withheld", rotation, operation=rotation.operation)
    rotations.change(work.tx, rotation, **lifecycle.NO_OPERATION)


def failed(work: Work, rotation: Rotation, detail: str) -> None:
    rotations.change(work.tx, rotation, **lifecycle.NO_OPERATION)
    lifecycle.escalate(work, rotation, f"{rotation.operation}_failed", detail)


def unknown(work: Work, rotation: Rotation, detail: str) -> None:
    """A person looks at the platform, then says `done` or `resume`."""
    rotations.change(work.tx, rotation, operation_by_hand=True)
    lifecycle.escalate(work, rotation, "outcome_unknown", detail)


def done(work: Work, case: Case, operation: str | None) -> None:
    rotation, name = lifecycle.in_progress(case), case.connection.name
    if rotation.operation and not rotation.operation_by_hand:
        raise Refusal("refusal.target_busy", name=name)
    if not rotation.activation and not may_install(work, case):
        raise Refusal("refusal.not_approved", name=name)
    if rotation.operation is None or operation not in (None, rotation.operation):
        raise Refusal("refusal.no_checklist", name=name)
    if rotation.escalation == "outcome_unknown":
        rotation = rotations.change(work.tx, rotation, **lifecycle.NOT_STOPPED)
    elif rotation.stopped and rotation.operation is Operation.INSTALL:
        raise Refusal("refusal.resume_first", name=name)
    finished(work, case, rotation, Basis.VOUCHED)


def finished(work: Work, case: Case, rotation: Rotation, basis: Basis) -> None:
    assert rotation.operation
    after = {
        Operation.INSTALL: _activated,
        Operation.ROLLBACK: _rolled_back,
        Operation.RETIRE: _retired,
    }[rotation.operation]
    basis = Basis.SIMULATED if case.destination.kind == "simulated" else basis
    after(work, case, rotations.change(work.tx, rotation, **lifecycle.NO_OPERATION), basis)


def _activated(work: Work, case: Case, rotation: Rotation, basis: Basis) -> None:
    assert rotation.new_key
    expires_on = work.policy.new_expiry(rotation, work.today)
    chase = {"stage": 0, "chased_from": None, "promised_for": None}
    barred = tuple(sorted(case.barred))  # They still are, should it be rolled back.
    rotations.change(
        work.tx, rotation, activated_at=work.now, activation=basis, involved=barred, **chase
    )
    connections.change(
        work.tx,
        case.connection,
        active_key=rotation.new_key,
        expires_on=expires_on,
        expiry_alerted_on=None,
        checked_on=work.today,
        contact_replaced_by=(),
        trouble=None,
        trouble_since=None,
    )
    keyring.change(work.tx, rotation.new_key, activated_at=work.now)
    proposals.withdraw_for(work.tx, rotation.id, work.now)
    facts = {"basis": basis, "expires_on": expires_on}
    target = str(case.destination)
    work.record("activated", rotation, fingerprint=rotation.new_key, target=target, **facts)
    people = notices.bystanders(work, Role.OPERATOR, Role.APPROVER)
    notices.tell(work, people, News("news.activated", case.connection.id, facts))


def order_rollback(work: Work, case: Case) -> None:
    rotation, name = case.latest, case.connection.name
    if rotation is None or rotation.activation in (None, Basis.TABLE):
        raise Refusal("refusal.nothing_to_roll_back", name=name)
    lifecycle.require_idle_target(case)
    old = keyring.find(work.tx, rotation.old_key)
    if rotation.compromised or (old and old.banned_at):
        raise Refusal("refusal.old_key_banned", name=name)
    # Outbound, the old key is useless once the partner has removed it.
    if rotation.closed_at or (rotation.released_at and not case.connection.inbound):
        raise Refusal("refusal.old_key_gone", name=name)
    holds_new_alone = rotation.single_key_at and rotation.last_login is Login.WORKS
    if holds_new_alone and not case.connection.trouble:
        raise Refusal("refusal.their_only_key", name=name)
    begin(work, case, rotation, Operation.ROLLBACK)


def _rolled_back(work: Work, case: Case, rotation: Rotation, basis: Basis) -> None:
    lifecycle.void_request(work, rotation)
    undone = dict.fromkeys(
        (
            "activated_at",
            "activation",
            "release_asked_at",
            "released_at",
            "release",
            "scheduled_for",
        )
    )
    chase = {"stage": 0, "chased_from": work.today, "last_login": None}
    rotation = rotations.change(work.tx, rotation, **undone, **chase, **lifecycle.NO_CONFIRMATION)
    before = {"active_key": rotation.old_key, "expires_on": rotation.old_expires_on}
    connections.change(work.tx, case.connection, trouble=None, trouble_since=None, **before)
    if case.connection.inbound and rotation.new_key:  # So that `confirm` can take it again.
        keyring.change(work.tx, rotation.new_key, origin=keyring.Origin.OFFERED)
        rotations.change(work.tx, rotation, new_key=None)
    proposals.withdraw_for(work.tx, rotation.id, work.now)
    work.record("rolled_back", rotation, basis=basis, fingerprint=rotation.old_key)
    lifecycle.escalate(work, rotation, "rolled_back")


def vouch_release(work: Work, case: Case) -> None:
    rotation, name = lifecycle.in_progress(case), case.connection.name
    if not rotation.activation:
        raise Refusal("refusal.not_activated", name=name)
    if rotation.released_at or rotation.operation:
        raise Refusal("refusal.retirement_under_way", name=name)
    lifecycle.release(work, rotation, Basis.VOUCHED, work.actor.name)


def _retired(work: Work, case: Case, rotation: Rotation, basis: Basis) -> None:
    for fingerprint in rotation.former_keys:
        keyring.retire(work.tx, fingerprint, work.now)
    lifecycle.complete(work, rotation)
    work.record("retired", rotation, basis=basis, fingerprints=rotation.former_keys)
    news = News("news.completed", case.connection.id)
    notices.tell(work, notices.bystanders(work, Role.OPERATOR), news)
