"""Telling people, and asking operators."""

from collections.abc import Iterable, Sequence
from typing import Any

from pydantic_core import to_jsonable_python

from bot.config import Person
from bot.rotation.actions import Action
from bot.rotation.effects import ProposalCard, TeamMail, TeamMessage, Topic
from bot.rotation.model import Connection, Rotation
from bot.rotation.people import Channel, Role
from bot.rotation.replies import Reply
from bot.store import proposals
from bot.store.proposals import Proposal
from bot.store.work import Work


def audience(work: Work, *roles: Role) -> list[Person]:
    return list({p.name: p for role in roles for p in work.settings.in_charge(role)}.values())


def bystanders(work: Work, *roles: Role) -> list[Person]:
    """Without whoever is acting on Telegram, where the answer tells them already."""
    answered = work.actor.name if work.actor.channel is Channel.TELEGRAM else None
    return [person for person in audience(work, *roles) if person.name != answered]


def tell(work: Work, people: Iterable[Person], topic: Topic, *, urgent: bool = False) -> None:
    """On Telegram, or by mail for those without it. What is urgent takes both."""
    for person in people:
        if not message(work, person, topic, mailed=urgent) or urgent:
            mail(work, person, topic)


def tell_operators(work: Work, topic: Topic, *, urgent: bool = False) -> None:
    tell(work, audience(work, Role.OPERATOR), topic, urgent=urgent)


def message(work: Work, person: Person, topic: Topic, *, mailed: bool = False) -> bool:
    reachable = bool(work.settings.telegram and person.telegram_id)
    return reachable and work.queue(TeamMessage(person.name, topic, mailed), serial=person.name)


def mail(work: Work, person: Person, topic: Topic) -> bool:
    return bool(person.email) and work.queue(TeamMail(person.name, topic))


def propose(
    work: Work,
    reason: str,
    actions: Sequence[Action],
    about: Connection | Rotation | None = None,
    /,
    *,
    key: str | None = None,
    reply: Reply | None = None,
    **facts: Any,
) -> Proposal:
    """Ask for a click. A proposal about a rotation is withdrawn when that rotation moves on."""
    rotation = about.id if isinstance(about, Rotation) else None
    connection = about.connection_id if isinstance(about, Rotation) else getattr(about, "id", None)
    key = key or f"{reason}:{connection}:{rotation}"
    facts = to_jsonable_python(facts)
    earlier = proposals.open_with_key(work.tx, key)
    if earlier and (earlier.actions, earlier.facts, earlier.reply) == (
        tuple(actions),
        facts,
        reply,
    ):
        return earlier
    if earlier:  # Its buttons must not accept what their card did not show.
        proposals.close(work.tx, earlier.id, "withdrawn", None, work.now)
    draft = Proposal(
        reason=reason,
        key=key,
        actions=tuple(actions),
        facts=facts,
        reply=reply,
        connection_id=connection,
        rotation_id=rotation,
        proposer=next(iter(work.actor.hands), None),
        asked_at=earlier.asked_at if earlier else work.now,
    )
    proposal = proposals.add(work.tx, draft)
    work.record("proposed", about, proposal=proposal.id, reason=reason, count=len(actions))
    tell_operators(work, ProposalCard(proposal.id))
    return proposal
