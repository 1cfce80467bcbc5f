"""Proposals, and the partner's words that led to them."""

from typing import Any

from bot.keys.redact import REMOVED
from bot.locales.texts import Texts
from bot.rotation.actions import Accept, Reject
from bot.rotation.replies import Reply
from bot.store import connections
from bot.store.proposals import Proposal
from bot.store.work import Work
from bot.views import actions
from bot.views.journal import actor_name
from bot.views.message import MAX_LISTED, Message, paragraphs, section, shortened

_QUOTE_ROOM = 1500


def question(work: Work, t: Texts, proposal: Proposal, *, chat: bool = False) -> str:
    """A reason of the form `topic.name` is a text of its own topic.

    In a `chat`, it names the bot's commands and not the terminal's.
    """
    number, reason = proposal.connection_id, proposal.reason
    return t(
        reason if "." in reason else f"proposal.{reason}",
        name=number and connections.get(work.tx, number).name,
        count=len(proposal.actions),
        proposer=actor_name(t, proposal.proposer or "daemon"),
        chat=chat,
        **proposal.facts,
    )


def headline(work: Work, t: Texts, proposal: Proposal) -> str:
    return question(work, t, proposal).partition("\n")[0]


def quoted(t: Texts, reply: Reply | None) -> str:
    """Every line is marked, so that a partner's words cannot pass for ours."""
    if reply is None:
        return ""
    text = reply.text.strip().replace(REMOVED, t("proposal.removed"))
    lines = shortened(text, _QUOTE_ROOM).splitlines() or [t("proposal.no_text")]
    return "\n".join([t("proposal.sender", reply=reply), *(f"> {line}" for line in lines)])


def card(
    work: Work, t: Texts, proposal: Proposal, limit: int = MAX_LISTED, *, chat: bool = False
) -> Message:
    shown = [actions.describe(work, t, action) for action in proposal.actions[:limit]]
    effect = section(t, t("proposal.if_accepted"), shown, len(proposal.actions))
    first, _, rest = question(work, t, proposal, chat=chat).partition("\n")
    clicks = (Accept(proposal.id), Reject(proposal.id))
    return Message(
        t("proposal.numbered", number=proposal.id, question=first),
        paragraphs(rest, quoted(t, proposal.reply), effect),
        tuple(actions.button(work, t, click) for click in clicks),
    )


def as_json(work: Work, t: Texts, proposal: Proposal) -> dict[str, Any]:
    number = proposal.connection_id
    return {
        "id": proposal.id,
        "partner": number and connections.get(work.tx, number).partner,
        "reason": proposal.reason,
        "question": question(work, t, proposal),
        "actions": proposal.actions,
        "reply": proposal.reply and {"sender": proposal.reply.sender, "text": proposal.reply.text},
        "asked_at": proposal.asked_at,
    }
