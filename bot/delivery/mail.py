"""Mail to partners and to the team."""

from collections.abc import Awaitable, Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from datetime import timedelta
from email.message import EmailMessage
from functools import partial

from bot.agents import communication, lifecycle, notices
from bot.delivery.lane import Job
from bot.faults import Deferred, Rejected
from bot.keys.redact import redact
from bot.mail import compose
from bot.mail.smtp import Mailer, RecipientsDeferred, Unanswered
from bot.rotation.effects import ApprovalCard, News, PartnerMail, TeamMail
from bot.rotation.model import Request
from bot.store import approvals, letters, outbox, rotations
from bot.store.letters import Letter
from bot.store.work import Work
from bot.views import notices as notice_view
from bot.views.message import Message, texts_for
from bot.views.partner_mail import partner_mail

_RETRIES_FOR_THE_REST = 5  # A quarter of an hour, which outlasts greylisting.
_Outcome = Callable[[Work], None]  # Records what came of a mail.


@dataclass(frozen=True, slots=True)
class _Parcel:
    mail: EmailMessage
    to: tuple[str, ...]
    earlier: Letter | None = None  # The same mail, which the server took for other recipients.


@dataclass(frozen=True)
class MailCourier:
    mailer: Mailer
    refresh_table: Callable[[], Awaitable[None]] | None = None

    async def __call__(self, job: Job) -> None:
        effect = job.owed.effect
        assert isinstance(effect, PartnerMail | TeamMail)
        try:
            if isinstance(effect, PartnerMail):
                outcome = await self._to_partner(job, effect)
            else:
                outcome = await self._to_team(job, effect)
        except Unanswered:
            await job.store.run(lambda work: outbox.doubt(work.tx, job.owed))
            raise

        def record(work: Work) -> None:
            if job.owed.interrupted:
                _may_have_left(work, effect, job.owed.nonce)
            if outcome:
                outcome(work)

        await job.finish(record)

    async def _to_partner(self, job: Job, effect: PartnerMail) -> _Outcome | None:
        if self.refresh_table and (effect.template == "first" or effect.stage):
            await self.refresh_table()  # Someone may have corrected the contact this morning.
        parcel = await job.store.look(_partner_mail, effect, job.owed.nonce)
        if parcel is None:
            return None
        try:
            refused = await self.mailer.send(parcel.mail, parcel.to)
        except Rejected as error:
            return partial(_partner_mail_rejected, effect=effect, cause=str(error))
        except RecipientsDeferred as error:
            await job.store.run(_partner_mail_sent, effect, parcel, error.refused, error.deferred)
            if not (parcel.earlier and job.owed.attempts >= _RETRIES_FOR_THE_REST):
                raise
            return partial(_give_up, effect=effect, deferred=error.deferred)
        return partial(_partner_mail_sent, effect=effect, parcel=parcel, refused=refused)

    async def _to_team(self, job: Job, effect: TeamMail) -> _Outcome | None:
        prepared = await job.store.look(_team_mail, effect, job.owed.nonce)
        if prepared is None:
            return None
        mail, copy = prepared
        try:
            cause = "; ".join((await self.mailer.send(mail)).values())
        except Rejected as error:
            cause = str(error)
        if cause:
            return partial(_team_mail_rejected, effect=effect, cause=cause)
        return (lambda work: letters.add(work.tx, copy)) if copy else None


def _may_have_left(work: Work, effect: PartnerMail | TeamMail, nonce: str) -> None:
    """An attempt ended with no answer on record. If the mail is moot by now, this is its trace."""
    if isinstance(effect, PartnerMail):
        rotation, template = effect.rotation, effect.template
    elif request := _request_in(work, effect):
        rotation, template = request.rotation_id, letters.APPROVAL_REQUEST
    else:
        return
    facts = {"template": template, "message_id": compose.message_id(work.settings, nonce)}
    work.record("mail_in_doubt", rotations.get(work.tx, rotation), **facts)


def _request_in(work: Work, effect: TeamMail) -> Request | None:
    topic = effect.topic
    return approvals.get(work.tx, topic.request) if isinstance(topic, ApprovalCard) else None


def _built(
    work: Work,
    nonce: str,
    to: tuple[str, ...],
    message: Message,
    body: str,
    thread: Sequence[str] = (),
) -> EmailMessage:
    mail = compose.compose(
        work.settings,
        nonce=nonce,
        to=to,
        subject=message.title,
        body=body,
        now=work.now,
        thread=thread,
    )
    if message.invitation:
        compose.invite(mail, *message.invitation)
    for attachment in message.attachments:
        compose.attach(mail, attachment.name, attachment.media_type, attachment.content)
    return mail


def _letter(
    work: Work, mail: EmailMessage, rotation: int, template: str, to: tuple[str, ...]
) -> Letter:
    message_id, subject = str(mail["Message-ID"]), str(mail["Subject"])
    return Letter(message_id, rotation, template, subject, to, work.now, mail.as_bytes())


def _partner_mail(work: Work, effect: PartnerMail, nonce: str) -> _Parcel | None:
    case = work.case_of(effect.rotation)
    # Its schedule has moved on if some already have this mail, but it may still be moot.
    earlier = letters.find(work.tx, compose.message_id(work.settings, nonce))
    checked = replace(effect, stage=None) if earlier else effect
    if case is None or not communication.still_wanted(work, case, checked):
        return None
    to = case.connection.recipients
    if earlier:
        mail = compose.again(earlier.raw or b"")
        named = compose.recipients(mail) if earlier.raw else ()
        rest = tuple(one for one in named if one in to and one not in earlier.recipients)
        return _Parcel(mail, rest, earlier) if rest else None
    recent = letters.recipients_since(work.tx, work.now - timedelta(days=1))
    for address in to:
        if recent.count(address) >= work.policy.daily_mails_per_address:
            raise Deferred(f"{address} has had its mails for today")
    thread = letters.thread(work.tx, effect.rotation)
    message = partner_mail(work, case, effect, thread[0].subject if thread else None)
    ids = [one.message_id for one in thread]
    return _Parcel(_built(work, nonce, to, message, message.body, ids), to)


def _partner_mail_sent(
    work: Work,
    effect: PartnerMail,
    parcel: _Parcel,
    refused: Mapping[str, str],
    deferred: Collection[str] = (),
) -> None:
    mail, earlier = parcel.mail, parcel.earlier
    accepted = tuple(one for one in parcel.to if one not in refused and one not in deferred)
    if accepted and earlier:
        letters.set_recipients(work.tx, earlier.message_id, earlier.recipients + accepted)
        rotation = rotations.get(work.tx, effect.rotation)
        facts = {"template": effect.template, "to": accepted, "message_id": earlier.message_id}
        work.record("mail_sent", rotation, **facts)
    elif accepted:
        letter = _letter(work, mail, effect.rotation, effect.template, accepted)
        communication.sent(work, effect, letter)
    for address, reason in refused.items():
        if case := work.case_of(effect.rotation):
            communication.bounced(work, case.connection, address, reason)


def _give_up(work: Work, effect: PartnerMail, deferred: Mapping[str, str]) -> None:
    """Or one stuck address would hold back the next reminder for all of them."""
    rotation = rotations.get(work.tx, effect.rotation)
    facts = {"addresses": list(deferred), "cause": "; ".join(deferred.values())[:200]}
    work.record("mailbox.gave_up", rotation, **facts)
    notices.tell_operators(work, News("mailbox.not_reached", rotation.connection_id, facts))


def _partner_mail_rejected(work: Work, effect: PartnerMail, cause: str) -> None:
    if (case := work.case_of(effect.rotation)) and case.open:
        lifecycle.escalate(work, case.open, "mail_rejected", cause[:200])


def _team_mail(
    work: Work, effect: TeamMail, nonce: str
) -> tuple[EmailMessage, Letter | None] | None:
    """The mail and, of an approval request, a copy without its token, for the evidence."""
    person = work.settings.person(effect.person)
    message = person and notice_view.render(work, effect.topic, person, by_mail=True)
    if not (person and person.email and message):
        return None
    to, body = (person.email,), notice_view.as_mail(texts_for(work.settings, person), message)
    mail = _built(work, nonce, to, message, body)
    if (request := _request_in(work, effect)) is None:
        return mail, None
    copy = _built(work, nonce, to, replace(message, title=redact(message.title)), redact(body))
    return mail, _letter(work, copy, request.rotation_id, letters.APPROVAL_REQUEST, to)


def _team_mail_rejected(work: Work, effect: TeamMail, cause: str) -> None:
    facts = {"person": effect.person, "cause": redact(cause)[:200]}
    work.record("person_unreachable", **facts)
    # Not by mail to the same person, or this would never end.
    if not (isinstance(effect.topic, News) and effect.topic.code == "news.person_unreachable"):
        notices.tell_operators(work, News("news.person_unreachable", facts=facts))
