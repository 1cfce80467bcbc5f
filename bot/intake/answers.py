"""An approver's answer by mail. Whatever decides nothing is told to that approver alone."""

from pydantic_core import to_jsonable_python

from bot.agents import notices
from bot.agents.perform import perform
from bot.config import Person
from bot.faults import Refusal
from bot.intake import rations, ties
from bot.intake.words import clean
from bot.mail.headers import Dmarc
from bot.mail.incoming import Incoming
from bot.rotation.actions import Decide
from bot.rotation.effects import News
from bot.rotation.model import Rotation
from bot.rotation.people import Channel
from bot.store import approvals, rotations
from bot.store.approvals import Holder
from bot.store.work import Work


def decide(work: Work, mail: Incoming) -> int | None:
    """For a mail that holds a token. Returns the rotation concerned."""
    holders, sender = ties.holders(work, mail), ties.team_member(work, mail.sender)
    own = [holder for holder in holders if sender and holder.person == sender.name]
    holder = next(iter(own or holders), None)
    request = approvals.get(work.tx, holder.request) if holder else None
    rotation = rotations.get(work.tx, request.rotation_id) if request else None
    try:
        with work.tx.begin_nested():
            _decide(work, mail, sender, own, known_token=bool(holders))
    except Refusal as refusal:
        # A stranger gets no answer, but the token's holder must learn that it went astray.
        person = sender or (work.settings.person(holder.person) if holder else None)
        _tell(work, mail, person, refusal, rotation)
    return rotation.id if rotation else None


def lacks_its_token(work: Work, mail: Incoming) -> bool:
    """A bare "yes" from one of the team, which its author believes to have decided something."""
    sender = ties.team_member(work, mail.sender)
    if sender is None or mail.answer is None:
        return False
    _tell(work, mail, sender, Refusal("intake.no_token"), None)
    return True


def _decide(
    work: Work, mail: Incoming, sender: Person | None, own: list[Holder], *, known_token: bool
) -> None:
    if mail.automatic:
        raise Refusal("intake.automatic")
    if not known_token:
        raise Refusal("intake.unknown_token")
    if sender is None:
        raise Refusal("intake.other_address", sender=clean(work, mail.sender))
    if mail.dmarc is Dmarc.FAIL:
        raise Refusal("intake.dmarc_failed")
    if not own:
        raise Refusal("intake.not_your_token")
    if len(own) > 1:
        raise Refusal("intake.several_tokens")
    if mail.answer is None:
        raise Refusal("intake.struck_through" if mail.struck else "intake.unclear")
    perform(work, Decide(own[0].request, mail.answer), sender.acting(Channel.MAIL))


def _tell(
    work: Work, mail: Incoming, person: Person | None, why: Refusal, rotation: Rotation | None
) -> None:
    if person is None or not rations.draw(work, "answers", person.name):
        return
    facts = to_jsonable_python({"code": why.code, "facts": why.facts})
    work.record("intake.answer_ignored", rotation, sender=clean(work, mail.sender), **facts)
    if not mail.automatic:
        connection = rotation.connection_id if rotation else None
        notices.mail(work, person, News("intake.nothing_decided", connection, facts))
