"""The communication agent: what is mailed to partners, and what follows once it has left."""

from collections.abc import Sequence

from bot.agents import lifecycle, notices
from bot.faults import Refusal
from bot.keys.redact import redact
from bot.rotation import actions as do
from bot.rotation.effects import News, PartnerMail
from bot.rotation.model import Case, Connection, Rotation
from bot.rotation.people import Role
from bot.rotation.steps import next_step
from bot.store import connections, letters, rotations
from bot.store.letters import Letter
from bot.store.work import Work

# Templates that chase the partner, and are moot as soon as the partner has done their part.
_BEFORE_CONFIRMATION = frozenset({"first", "reminder", "login_refused"})
_BEFORE_RELEASE = frozenset({"release", "release_reminder", "old_key_remains"})
ON_REQUEST = frozenset({"login_refused", "old_key_remains", "draft"})


def send(
    work: Work,
    rotation: Rotation,
    template: str,
    *,
    stage: int | None = None,
    text: str = "",
    faults: Sequence[str] = (),
) -> bool:
    mail = PartnerMail(rotation.id, template, stage, redact(text), tuple(faults))
    key = None if text or faults else f"mail:{rotation.id}:{template}"
    return work.queue(mail, key=key, connection=rotation.connection_id)


def chaseable(case: Case) -> Rotation:
    """The rotation, if the partner owes us something that a reminder can ask for."""
    rotation, name = lifecycle.in_progress(case), case.connection.name
    if rotation.lacks_adopted_key:
        raise Refusal("refusal.key_never_seen", name=name)
    if not case.connection.recipients:
        raise Refusal("refusal.no_contact", name=name)
    if rotation.emailed_at is None and not rotation.activation:
        raise Refusal("refusal.not_emailed", name=name)
    if rotation.released_at or (rotation.confirmation and not rotation.release_asked_at):
        raise Refusal("refusal.no_reminders_left", name=name)
    return rotation


def remind(work: Work, rotation: Rotation, stage: int | None) -> None:
    """Stage 0 is the request that opens the chase for the old key."""
    if stage == 0:
        send(work, rotation, "release")
    else:
        send(work, rotation, "release_reminder" if rotation.activation else "reminder", stage=stage)


def write(work: Work, case: Case, action: do.Write) -> None:
    rotation = lifecycle.in_progress(case)
    if action.template not in ON_REQUEST or (action.template == "draft") != bool(action.text):
        raise Refusal("refusal.nothing_to_write")
    if not case.connection.recipients:
        raise Refusal("refusal.no_contact", name=case.connection.name)
    send(work, rotation, action.template, text=action.text)
    work.record("mail_queued", rotation, template=action.template)


def still_wanted(work: Work, case: Case, mail: PartnerMail) -> bool:
    """Checked when the mail is about to leave, however long it has waited."""
    rotation = case.open
    if rotation is None or not case.connection.recipients:
        return False
    if mail.stage is not None:
        step = next_step(case, work.policy, work.now)
        return step is not None and isinstance(step.action, do.Remind)
    if mail.template in _BEFORE_CONFIRMATION:
        has_key = case.connection.inbound or rotation.new_key is not None
        halted = mail.template == "first" and rotation.stopped
        return has_key and not (rotation.confirmation or halted)
    if mail.template in _BEFORE_RELEASE or mail.template == "switched":
        # After a rollback, or during one, the old key is the one that works.
        return bool(rotation.activation) and not (
            rotation.released_at or rotation.operation or rotation.stopped
        )
    return True


def sent(work: Work, mail: PartnerMail, letter: Letter) -> None:
    """The server accepted the mail."""
    rotation = rotations.get(work.tx, mail.rotation)
    letters.add(work.tx, letter)
    work.record(
        "mail_sent",
        rotation,
        template=mail.template,
        to=letter.recipients,
        message_id=letter.message_id,
    )
    rotation = rotations.change(work.tx, rotation, last_mail_at=work.now)
    chase = {"stage": 0, "chased_from": work.today}
    if mail.template == "first":
        first = rotation.emailed_at or work.now
        rotations.change(work.tx, rotation, emailed_at=first, emailed_to=letter.recipients, **chase)
    elif mail.template == "release" and rotation.activation:
        rotations.change(work.tx, rotation, release_asked_at=work.now, **chase)
    elif mail.template in ("reminder", "release_reminder"):
        _reminded(work, rotation, mail)


def _reminded(work: Work, rotation: Rotation, mail: PartnerMail) -> None:
    days = work.policy.reminder_days(rotation)
    stage = rotation.stage
    if mail.stage and rotation.chased_from:  # It may have waited in the outbox past later dates.
        stage = len([day for day in days if day <= (work.today - rotation.chased_from).days])
    count = rotation.reminders + (mail.template == "reminder")
    rotations.change(work.tx, rotation, reminders=count, stage=max(stage, rotation.stage))
    if mail.template == "reminder" and rotation.stage < stage == len(days) - 1:
        news = News("news.partner_slow", rotation.connection_id, {"reminders": count})
        notices.tell(work, notices.audience(work, Role.OPERATOR), news)


def bounced(work: Work, connection: Connection, address: str, detail: str = "") -> None:
    """A hard bounce: no more mail to that address until a person names it again."""
    if address not in connection.recipients:
        return
    connection = connections.change(work.tx, connection, bounced=(*connection.bounced, address))
    if not connection.recipients:
        connections.change(work.tx, connection, contact_asked_at=work.now)
    if (rotation := work.case(connection.id).open) and not rotation.confirmation:
        reached = tuple(one for one in rotation.emailed_to if one != address)
        rotations.change(work.tx, rotation, emailed_to=reached)  # If mended, it gets the key anew.
    work.record("bounced", connection, address=address, detail=detail[:300])
    facts = {"address": address, "others": connection.recipients}
    notices.tell_operators(work, News("news.bounced", connection.id, facts))


def ask_contact(work: Work, connection: Connection) -> None:
    """From now on each briefing asks for one."""
    connections.change(work.tx, connection, contact_asked_at=work.now)
    work.record("contact_asked", connection)
