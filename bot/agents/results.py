"""What follows when a login or a target has answered."""

from collections.abc import Sequence

from bot.agents import communication, lifecycle, notices, replies
from bot.agents.technical import activation, proof
from bot.keys.public import PublicKey
from bot.rotation.effects import CheckActiveKey, InspectTarget, News, TryLogin
from bot.rotation.logins import Attempt, Cause, Login
from bot.rotation.model import Basis, Case, Operation
from bot.rotation.people import DAEMON
from bot.store import journal, keyring
from bot.store.work import Work


def login_tried(work: Work, effect: TryLogin, tried: Case, attempts: Sequence[Attempt]) -> None:
    """`tried` is the case as it stood at the login. No attempts: the budget allowed none."""
    case = work.case_of(effect.rotation)
    if case is None or case.open is None:
        return
    rotation, start = case.open, journal.head(work.tx).seq
    if attempts and not _same_login(case, tried):
        proof.record(work, tried, tried.open.new_key if tried.open else None, attempts[0])
        attempts = ()
    result = None if rotation.activation else rotation.last_login
    if attempts and rotation.activation:
        result = Login.REFUSED if proof.removal_tried(work, case, rotation, attempts) else None
    elif attempts:
        result = proof.new_key_tried(work, case, rotation, attempts[0])
    _follow_up(work, case.connection.id, effect, result)
    # Whoever asked for a reminder hears of its login only if that made the reminder needless.
    if effect.cause is not Cause.REMINDER or not _partner_owes(work.case(case.connection.id)):
        _answer(work, case, effect.asked_by, start)


def _partner_owes(case: Case) -> bool:
    rotation = case.open
    return bool(
        rotation and not (rotation.released_at if rotation.activation else rotation.confirmation)
    )


def _same_login(case: Case, tried: Case) -> bool:
    def login(of: Case) -> tuple[object, ...]:
        row, rotation = of.connection, of.open
        return row.host, row.port, row.account, rotation and (rotation.new_key, rotation.activation)

    return login(case) == login(tried)


def _follow_up(
    work: Work, connection: int, effect: TryLogin | InspectTarget, login: Login | None
) -> None:
    case = work.case(connection)
    if case.open is None:
        return
    if effect.reply:
        replies.conclude(work, case, case.open, effect.reply, login)
    elif effect.cause is Cause.REMINDER:  # Dropped at its turn, if the proof made it moot.
        communication.remind(work, case.open, effect.stage)


def _routine(case: Case, effect: CheckActiveKey | InspectTarget) -> bool:
    """Nobody asked for it, and no rotation awaits what it shows. What it finds wrong is trouble."""
    return not (effect.asked_by or (case.open and case.open.activation))


def active_key_checked(work: Work, effect: CheckActiveKey, tried: Case, attempt: Attempt) -> None:
    case, start = work.case(effect.connection), journal.head(work.tx).seq
    proof.record(work, tried, tried.connection.active_key, attempt, routine=_routine(case, effect))
    if _same_login(case, tried):
        proof.active_key_tried(work, case, attempt)
    _answer(work, case, effect.asked_by, start)


def target_inspected(
    work: Work,
    effect: InspectTarget,
    installed: Sequence[PublicKey] | None,
    *,
    used: bool,
    fault: str,
) -> None:
    """`installed` is None where the target cannot list its keys."""
    case, start = work.case(effect.connection), journal.head(work.tx).seq
    connection, rotation = case.connection, case.open
    found = None if installed is None else {key.fingerprint for key in installed}
    event = "target_checked" if _routine(case, effect) else "inspected"
    work.record(event, rotation or connection, keys=found, used=used, fault=fault)
    if fault:
        proof.report_trouble(work, connection, "target_unreadable", fault)
    elif found is not None and connection.active_key and not (rotation and rotation.operation):
        expected = {connection.active_key, *(rotation.former_keys if rotation else ())}
        strangers = sorted(key for key in found - expected if not _a_siblings(work, case, key))
        if rotation and rotation.activation and rotation.old_key is None:
            strangers = strangers[1:] and strangers  # One of them is the old key that we never saw.
        missing = "active_key_missing" if connection.active_key not in found else None
        trouble = missing or ("unapproved_key" if strangers else None)
        proof.report_trouble(work, connection, trouble, ", ".join(strangers))
    if used and rotation and rotation.activation and not rotation.released_at:
        lifecycle.release(work, rotation, Basis.PROVEN)
    _follow_up(work, connection.id, effect, None)
    _answer(work, case, effect.asked_by, start)


def _a_siblings(work: Work, case: Case, fingerprint: str) -> bool:
    """Connections that share an account see each other's keys there."""
    key = keyring.find(work.tx, fingerprint)
    if key is None or key.connection_id is None:
        return False
    other = work.case(key.connection_id)
    in_place = {other.connection.active_key, *(other.open.former_keys if other.open else ())}
    return other.binding == case.binding and fingerprint in in_place


def _answer(work: Work, case: Case, asked_by: str | None, start: int) -> None:
    if person := work.settings.person(asked_by or ""):
        entries = (start, journal.head(work.tx).seq)
        notices.tell(work, [person], News("news.probed", case.connection.id, entries=entries))


def target_finished(work: Work, case: Case) -> None:
    assert case.open
    activation.finished(work, case, case.open, Basis.TARGET)
    tell_partner_of_switch(work, case)


def tell_partner_of_switch(work: Work, before: Case) -> None:
    """`before` is the case with its operation still under way."""
    rotation = before.open
    assert rotation
    if rotation.operation is Operation.ROLLBACK:
        communication.send(work, rotation, "rolled_back")
    elif rotation.operation is Operation.INSTALL:
        if rotation.single_key_at and before.connection.can_log_in:
            proof.order_check(work.by(DAEMON), before.connection)  # Did they switch too?
        no_overlap = work.policy.overlap_ends(rotation, work.today) == work.today
        communication.send(work, rotation, "release" if no_overlap else "switched")
