"""From a view's message to Telegram's, whose buttons are tokens; and approval cards, after."""

from bot.locales.texts import Texts, texts_in
from bot.rotation import actions as do
from bot.rotation.model import Approval
from bot.store import approvals, buttons, cards, rotations
from bot.store.cards import Card
from bot.store.work import Work
from bot.telegram.outgoing import Outgoing
from bot.views import approval
from bot.views.message import Button, Message, paragraphs, shortened

_LABEL_ROOM = 60


class Answer(Outgoing, frozen=True):
    request: int | None = None  # The approval that it asks for.


def connection_of(meaning: do.Action | str) -> int | None:
    action = meaning.action if isinstance(meaning, do.Later) else meaning
    return action.connection if isinstance(action, do.OnConnection) else None


def rotation_of(work: Work, connection: int | None) -> int | None:
    latest = rotations.latest(work.tx, connection) if connection else None
    return latest.id if latest else None


def prepare(work: Work, message: Message, replaces: int | None = None) -> Answer:
    meanings = [button.meaning for button in message.buttons]
    current = {number: rotation_of(work, number) for number in set(map(connection_of, meanings))}
    presses = [buttons.Press(meaning, current[connection_of(meaning)]) for meaning in meanings]
    tokens = buttons.add_all(work.tx, presses, work.now)
    labels = (shortened(button.label, _LABEL_ROOM) for button in message.buttons)
    documents = [(attachment.name, attachment.content) for attachment in message.attachments]
    if message.invitation:
        documents.append(("invitation.ics", message.invitation[1]))
    return Answer(
        text=message.text,
        keys=tuple(zip(labels, tokens, strict=True)),
        documents=tuple(documents),
        replaces=replaces,
        request=next((m.request for m in meanings if isinstance(m, do.Decide) and m.approve), None),
    )


def remember_card(work: Work, t: Texts, answer: Answer, chat: int, message: int) -> None:
    if answer.request:
        cards.add(work.tx, Card(chat, message, answer.request, t.language, answer.text))


def late_refusal(work: Work, t: Texts, number: int) -> tuple[Button, ...]:
    """Until the key is activated, a refusal still holds back an approved rotation."""
    request = approvals.get(work.tx, number)
    if request is None or request.voided_at or request.state is not Approval.APPROVED:
        return ()
    case = work.case_of(request.rotation_id)
    waits = case and case.open and not case.open.activation
    return (Button(t("button.refuse"), do.Decide(number, approve=False)),) if waits else ()


def settled(work: Work, private: int) -> list[tuple[Card, Message]]:
    """The cards whose question is over, and what each should now show."""
    found = []
    for card in cards.in_chats(work.tx, private):
        if not approval.pending(work, card.request):
            t = texts_in(card.language, work.settings.timezone)
            verdict = t("telegram.verdict", request=approvals.get(work.tx, card.request))
            text = paragraphs(verdict, card.text)
            found.append((card, Message(text, buttons=late_refusal(work, t, card.request))))
    return found
