"""A partner's reply: proof first, then what their words are worth."""

from bot.agents import communication, lifecycle, notices
from bot.agents.advance import advance
from bot.agents.technical import offers, proof
from bot.faults import Refusal
from bot.keys.public import PublicKey
from bot.rotation import actions as do
from bot.rotation.effects import News
from bot.rotation.logins import Cause, Login
from bot.rotation.model import Basis, Case, Rotation
from bot.rotation.replies import Finding, Reply, weigh
from bot.store import keyring, rotations
from bot.store.work import Work


def receive(work: Work, connection: int, reply: Reply) -> None:
    """For a mail that intake has tied to this connection."""
    case = work.case(connection)
    rotation = case.open
    facts = {"mail": reply.mail, "sender": reply.sender, "verified": reply.verified}
    intent = reply.reading and reply.reading.intent
    work.record("reply", rotation or case.connection, intent=intent, **facts)
    if rotation is None or rotation.lacks_adopted_key:
        show(work, case, reply)
        return
    if not reply.automatic:
        rotation = rotations.change(work.tx, rotation, replied_at=work.now)
    if case.connection.inbound and not rotation.activation and (reply.keys or reply.key_faults):
        _receive_keys(work, case, rotation, reply)
    elif _settled(rotation) or not proof.can_prove(work, case, rotation):
        conclude(work, case, rotation, reply, None if rotation.activation else rotation.last_login)
    elif not proof.order(work, case, rotation, Cause.REPLY, reply=reply):
        proof.order_for_tomorrow(work, case, rotation)
        conclude(work, case, rotation, reply, Login.NOT_TRIED)
    advance(work, connection)


def _settled(rotation: Rotation) -> bool:
    if rotation.activation:
        return rotation.released_at is not None
    return rotation.confirmation is Basis.PROVEN


def conclude(work: Work, case: Case, rotation: Rotation, reply: Reply, login: Login | None) -> None:
    """No proof settled the matter. After activation, REFUSED means that the old key remains."""
    finding, number = weigh(reply, login), case.connection.id
    awaited = rotation.released_at is None if rotation.activation else not rotation.confirmation
    if finding is Finding.ONE_KEY_ONLY and not rotation.activation:
        _one_key_only(work, case, rotation, reply)
    elif reply.reading and reply.reading.draft and finding is Finding.NEEDS_ANSWER:
        answer = do.Write(number, "draft", reply.reading.draft)
        notices.propose(work, "answer", [answer], case.connection, reply=reply)
    elif not awaited or finding in (Finding.SHOWN, Finding.NEEDS_ANSWER, Finding.ONE_KEY_ONLY):
        show(work, case, reply)
    elif finding is Finding.PROMISED:
        _promised(work, case, rotation, reply)
    elif rotation.activation:
        _claims_release(work, case, rotation, reply, finding)
    elif case.connection.inbound or login is Login.HOST_KEY_CHANGED:
        show(work, case, reply)  # No word stands in for a key, or for a server's identity.
    elif finding is Finding.LOGIN_REFUSED:
        notices.propose(
            work, "login_refused", [do.Write(number, "login_refused")], rotation, reply=reply
        )
    elif finding is Finding.CONFIRMED_BY_WORD:
        lifecycle.confirm(work, rotation, _basis(reply), reply.sender)
    else:
        reason = "reply_unproven" if reply.known_contact else "stranger_unproven"
        notices.propose(work, reason, [do.Confirm(number)], rotation, reply=reply, login=login)


def show(work: Work, case: Case, reply: Reply) -> None:
    notices.tell_operators(work, News("news.reply", case.connection.id, reply=reply))


def _basis(reply: Reply) -> Basis:
    return Basis.VERIFIED_SENDER if reply.verified else Basis.UNVERIFIED_SENDER


def _one_key_only(work: Work, case: Case, rotation: Rotation, reply: Reply) -> None:
    if reply.trusted:
        rotations.change(work.tx, rotation, single_key_at=rotation.single_key_at or work.now)
        work.record("single_key", rotation)
    news = News("news.one_key_only", case.connection.id, reply=reply)
    notices.tell_operators(work, news, urgent=True)


def _promised(work: Work, case: Case, rotation: Rotation, reply: Reply) -> None:
    assert reply.reading and reply.reading.promised_for
    day = reply.reading.promised_for
    if not reply.trusted:
        hold = do.Hold(case.connection.id, day)
        notices.propose(work, "promise", [hold], rotation, reply=reply, day=day)
        return
    try:
        lifecycle.pause_until(work, case, day)
    except Refusal:  # Too near the expiry: the reminders go on.
        show(work, case, reply)
    else:
        notices.tell_operators(work, News("news.promised", case.connection.id, {"day": day}, reply))


def _claims_release(
    work: Work, case: Case, rotation: Rotation, reply: Reply, finding: Finding
) -> None:
    number = case.connection.id
    if finding is Finding.LOGIN_REFUSED and rotation.release_asked_at:
        write = do.Write(number, "old_key_remains")
        notices.propose(work, "old_key_remains", [write], rotation, reply=reply)
    elif finding is Finding.LOGIN_REFUSED or not (rotation.release_asked_at or reply.reading):
        show(work, case, reply)  # During the overlap, a "thank you" claims nothing.
    elif (
        finding is Finding.CONFIRMED_BY_WORD
        and rotation.release_asked_at
        and not case.connection.inbound
    ):
        lifecycle.release(work, rotation, _basis(reply), reply.sender)
    else:  # Inbound, removing the old key on a partner's word alone could cut their flow.
        notices.propose(work, "removal_claimed", [do.Retire(number)], rotation, reply=reply)


def _receive_keys(work: Work, case: Case, rotation: Rotation, reply: Reply) -> None:
    offered = [PublicKey.from_line(line) for line in reply.keys]
    checked = {
        key: offers.fault_of(work, case, key)
        for key in offered
        if key.fingerprint != rotation.new_key
    }
    good = [key for key, fault in checked.items() if fault is None]
    faults = [*reply.key_faults, *filter(None, checked.values())]
    # A key in a mail is the classic route for fraud: only a verified contact's first key is taken.
    first = len(good) == 1 and not (rotation.new_key or offers.waiting(work, rotation))
    for key in good:
        offers.note(work, rotation, key, reply.sender)
    if first and reply.trusted and reply.verified and not _had_a_key(work, rotation):
        taken = offers.take(work, case, rotation, good[0].fingerprint)
        lifecycle.confirm(work, taken, Basis.VERIFIED_SENDER, reply.sender)
        return
    for key in good:
        reason = "second_key" if rotation.new_key else "key_unverified"
        confirm = do.Confirm(case.connection.id, key.fingerprint)
        facts = {"fingerprint": key.fingerprint}
        unique = f"offer:{rotation.id}:{key.fingerprint}"
        notices.propose(work, reason, [confirm], rotation, key=unique, reply=reply, **facts)
    if good:
        return
    if not faults:
        show(work, case, reply)
        return
    work.record("key_rejected", rotation, faults=faults)
    if answered := reply.known_contact and not (reply.automatic or reply.doubts):
        communication.send(work, rotation, "bad_key", faults=faults)
    told = {"faults": faults, "answered": answered}
    notices.tell_operators(work, News("news.key_rejected", case.connection.id, told, reply))


def _had_a_key(work: Work, rotation: Rotation) -> bool:
    keys = keyring.register(work.tx, rotation.connection_id)
    return any(key.retired_at and key.created_at >= rotation.opened_at for key in keys)
