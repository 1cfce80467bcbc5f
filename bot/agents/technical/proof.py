"""Proof, not words: logins on the partner's server, within what they will tolerate."""

from collections.abc import Sequence
from datetime import timedelta

from bot.agents import lifecycle, notices
from bot.faults import Refusal
from bot.keys.public import fingerprint_of
from bot.rotation import actions as do
from bot.rotation.effects import CheckActiveKey, InspectTarget, News, TryLogin
from bot.rotation.logins import Attempt, Cause, Login, may_try
from bot.rotation.model import Basis, Case, Connection, Rotation
from bot.rotation.people import Role
from bot.rotation.replies import Reply
from bot.store import connections, keyring, logins, rotations
from bot.store.work import Work


def allowed(work: Work, connection: Connection, cause: Cause) -> bool:
    return connection.can_log_in and may_try(logins.history(work.tx, connection), cause, work.now)


def known_host_key(case: Case) -> str | None:
    """The pinned one, unless the coming approval is to pin another; else the first one seen."""
    pinned, seen = case.connection.host_key, case.latest.host_key if case.latest else None
    return (seen or pinned) if case.open and not case.open.activation else (pinned or seen)


def can_prove(work: Work, case: Case, rotation: Rotation) -> bool:
    """Is there a login, or a target's own check, that can settle what this rotation waits for?"""
    if case.connection.inbound:
        return bool(rotation.activation) and case.destination.kind not in ("manual", "simulated")
    if not rotation.activation:
        return case.connection.can_log_in and rotation.new_key is not None
    former = (keyring.find(work.tx, key) for key in (rotation.old_key, *rotation.older_keys))
    held = all(key and key.held for key in former)
    return case.connection.can_log_in and held and not rotation.released_at


def series(rotation: Rotation) -> list[tuple[str | None, Login]]:
    """The logins that make the proof, and what each must give.

    The new key comes before and after each old one: only then is a refusal that key's own.
    """
    new = (rotation.new_key, Login.WORKS)
    former = rotation.former_keys if rotation.activation else ()
    return [new, *(login for key in former for login in ((key, Login.REFUSED), new))]


def order(
    work: Work,
    case: Case,
    rotation: Rotation,
    cause: Cause,
    *,
    stage: int | None = None,
    reply: Reply | None = None,
) -> bool:
    """Queue the proof. False if there is none to be had now."""
    connection = case.connection
    if not can_prove(work, case, rotation):
        return False
    asked_by = next(iter(work.actor.hands), None)
    key = f"proof:{rotation.id}:{cause}:{reply.mail if reply else ''}"
    if connection.inbound:
        inspect = InspectTarget(connection.id, cause, stage, reply, asked_by)
        work.queue(inspect, key=key, connection=connection.id)
        return True
    if not allowed(work, connection, cause):
        return False
    login = TryLogin(rotation.id, cause, stage, reply, asked_by)
    work.queue(login, key=key, connection=connection.id, serial=logins.account_of(connection))
    return True


def order_for_tomorrow(work: Work, case: Case, rotation: Rotation) -> None:
    """A reply came when the day's logins were spent. It still earns one."""
    connection = case.connection
    work.queue(
        TryLogin(rotation.id, Cause.REPLY),
        key=f"proof:{rotation.id}:tomorrow",
        connection=connection.id,
        serial=logins.account_of(connection),
        delay=timedelta(days=1),
    )


def order_check(work: Work, connection: Connection) -> None:
    """Does the active key still work, and is it the only one?"""
    asked_by = next(iter(work.actor.hands), None)
    connections.change(work.tx, connection, checked_on=work.today)
    key = f"check:{connection.id}:{asked_by}"
    if connection.inbound:
        work.queue(
            InspectTarget(connection.id, asked_by=asked_by), key=key, background=not asked_by
        )
    else:
        check = CheckActiveKey(connection.id, asked_by)
        work.queue(check, key=key, serial=logins.account_of(connection), background=not asked_by)


def probe(work: Work, case: Case) -> None:
    """An operator's word: try whatever can be tried."""
    connection, rotation = case.connection, case.open
    if not (connection.can_log_in or (connection.inbound and case.destination.kind != "manual")):
        raise Refusal("refusal.no_host", name=connection.name)
    if not (connection.inbound or allowed(work, connection, Cause.OPERATOR)):
        raise Refusal("refusal.login_budget", name=connection.name)
    if not (rotation and order(work, case, rotation, Cause.OPERATOR)):
        if connection.active_key is None:
            raise Refusal("refusal.no_private_key", name=connection.name)
        order_check(work, connection)
    work.record("login_ordered", rotation or connection)


def record(
    work: Work, case: Case, fingerprint: str | None, attempt: Attempt, *, routine: bool = False
) -> None:
    connection = case.connection
    logins.add(work.tx, connection, attempt.result, work.now)
    work.record(
        "checked" if routine else "login",
        case.open or connection,
        result=attempt.result,
        fingerprint=fingerprint,
        login=f"{connection.account}@{connection.host}:{connection.port}",
        host_key=attempt.host_key and fingerprint_of(attempt.host_key),
        detail=attempt.detail,
    )


def new_key_tried(work: Work, case: Case, rotation: Rotation, attempt: Attempt) -> Login | None:
    """Returns what is now known of the new key."""
    record(work, case, rotation.new_key, attempt)
    if attempt.result is Login.HOST_KEY_CHANGED:
        _host_key_changed(work, case, attempt)
        return attempt.result
    newly_refused = attempt.result is Login.REFUSED and rotation.last_login is not Login.REFUSED
    # An unreachable server takes nothing away from what an earlier login showed.
    if attempt.result is not Login.UNREACHABLE or rotation.last_login is None:
        rotation = rotations.change(work.tx, rotation, last_login=attempt.result)
    if attempt.host_key and not known_host_key(case):
        rotation = rotations.change(work.tx, rotation, host_key=attempt.host_key)
    if attempt.result is Login.WORKS and rotation.confirmation is not Basis.PROVEN:
        lifecycle.confirm(work, rotation, Basis.PROVEN)
    # A partner with room for one key installs it only at the agreed time.
    elif newly_refused and rotation.confirmation and not rotation.single_key_at:
        _stop(work, rotation, "key_refused")  # Activating it would cut the flow.
    return rotation.last_login


def _stop(work: Work, rotation: Rotation, reason: str) -> None:
    """What was approved is no longer so. An operation under way keeps its own course."""
    under_way = rotation.operation and not rotation.operation_by_hand
    if not (under_way or rotation.escalation in (reason, "outcome_unknown")):
        lifecycle.escalate(work, rotation, reason)
    if rotation.escalation != "outcome_unknown":
        lifecycle.void_request(work, rotation)


def removal_tried(work: Work, case: Case, rotation: Rotation, attempts: Sequence[Attempt]) -> bool:
    """Returns whether an old key is known to remain."""
    wanted = series(rotation)
    for (fingerprint, _), attempt in zip(wanted, attempts, strict=False):
        record(work, case, fingerprint, attempt)
    active_key_tried(work, case, attempts[0])
    if [attempt.result for attempt in attempts] == [result for _, result in wanted]:
        lifecycle.release(work, rotation, Basis.PROVEN)
    return attempts[-1].result is Login.WORKS and wanted[len(attempts) - 1][1] is Login.REFUSED


def active_key_tried(work: Work, case: Case, attempt: Attempt) -> None:
    if attempt.result is Login.UNREACHABLE:  # Partners allow-list the platform, not the daemon.
        return
    works = attempt.result is Login.WORKS
    if works and case.latest and not known_host_key(case):
        rotations.change(work.tx, case.latest, host_key=attempt.host_key)
    trouble = "host_key_changed" if attempt.result is Login.HOST_KEY_CHANGED else "active_key_fails"
    report_trouble(work, case.connection, None if works else trouble)
    if attempt.result is Login.HOST_KEY_CHANGED:
        _host_key_changed(work, case, attempt)


def report_trouble(
    work: Work, connection: Connection, trouble: str | None, detail: str = ""
) -> None:
    if trouble == connection.trouble or connection.archived_at:
        return
    connections.change(work.tx, connection, trouble=trouble, trouble_since=trouble and work.now)
    work.record("trouble", connection, trouble=trouble, detail=detail)
    offers = () if trouble in (None, "host_key_changed") else (do.Probe(connection.id),)
    facts = {"trouble": trouble, "detail": detail}
    news = News("news.trouble", connection.id, facts, offers=offers)
    people = notices.audience(work, Role.OPERATOR, Role.SECURITY)
    notices.tell(work, people, news, urgent=trouble is not None)


def _host_key_changed(work: Work, case: Case, attempt: Attempt) -> None:
    if case.open and not case.open.activation:
        _stop(work, rotations.change(work.tx, case.open, last_login=attempt.result), attempt.result)
    known = known_host_key(case)
    assert attempt.host_key and known
    trust = do.TrustHostKey(case.connection.id, attempt.host_key)
    was, now = fingerprint_of(known), fingerprint_of(attempt.host_key)
    notices.propose(work, "host_key_changed", [trust], case.connection, was=was, now=now)


def trust_host_key(work: Work, case: Case, host_key: str) -> None:
    rotation = case.open
    work.record("host_key_trusted", rotation or case.connection, host_key=fingerprint_of(host_key))
    if rotation is None or rotation.activation:
        connections.change(work.tx, case.connection, host_key=host_key)
        order_check(work, case.connection)
        return
    lifecycle.void_request(work, rotation)
    lifecycle.involve(work, rotation)
    rotations.change(work.tx, rotation, host_key=host_key, last_login=None)
    if rotation.escalation == "host_key_changed":
        lifecycle.resume(work, work.case(case.connection.id))
    order(work, case, rotation, Cause.OPERATOR)
    if case.connection.trouble:
        order_check(work, case.connection)
