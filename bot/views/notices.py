"""From a queued topic to the message that one person reads."""

from itertools import islice

from bot.config import Person
from bot.locales.texts import Texts
from bot.rotation import effects
from bot.store import journal, proposals
from bot.store.work import Work
from bot.views import actions, approval, briefing, checklist, invitations, report, status
from bot.views import journal as journal_view
from bot.views import proposals as proposal_view
from bot.views.message import Message, bullets, paragraphs, texts_for


def render(work: Work, topic: effects.Topic, person: Person, *, by_mail: bool) -> Message | None:
    """None when it has become moot while it waited."""
    t = texts_for(work.settings, person)
    match topic:
        case effects.News():
            return news(work, t, topic, by_mail=by_mail)
        case effects.ApprovalCard(request):
            return (
                approval.mail(work, t, request, person)
                if by_mail
                else approval.card(work, t, request)
            )
        case effects.ProposalCard(number):
            proposal = proposals.get(work.tx, number)
            return (
                proposal_view.card(work, t, proposal, chat=not by_mail)
                if proposal and not proposal.closed_at
                else None
            )
        case effects.Checklist(connection):
            return checklist.checklist(work, t, work.case(connection), by_mail=by_mail)
        case effects.Briefing():
            return briefing.briefing(work, t, topic, by_mail=by_mail)
        case effects.Invitation():
            return invitations.invitation(work, t, topic, person)
        case effects.Report():
            return report.message(work, t)


def news(work: Work, t: Texts, topic: effects.News, *, by_mail: bool) -> Message:
    case = work.case(topic.connection) if topic.connection else None
    name = case and case.connection.name
    text = t(topic.code, name=name, case=case, chat=not by_mail, **topic.facts)
    title, _, rest = text.partition("\n")
    after, last = topic.entries or (0, 0)
    entries = islice(journal.after(work.tx, after), last - after) if topic.entries else ()
    listed = bullets(journal_view.lines(work, t, entries))
    # Whoever reads a partner's words wants to know whether anything is left for them to do.
    follows = case and topic.reply and t("news.next", outlook=status.outlook(work, t, case))
    body = paragraphs(rest.strip(), listed, proposal_view.quoted(t, topic.reply), follows or None)
    return Message(title, body, tuple(actions.button(work, t, offer) for offer in topic.offers))


def as_mail(t: Texts, message: Message) -> str:
    """A mail has no buttons, so it gives the commands."""
    commands = [
        t("common.about", name=b.label, what=b.command) for b in message.buttons if b.command
    ]
    return paragraphs(message.text, "\n".join(commands), f"-- \n{t('common.signature')}")
