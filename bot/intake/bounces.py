"""A mail of ours that came back. Anyone can forge a bounce, so it must quote what we sent."""

from bot.agents import communication, notices
from bot.agents.advance import advance
from bot.intake import rations, ties
from bot.intake.ties import Tie
from bot.intake.words import clean
from bot.mail.incoming import Incoming
from bot.rotation.effects import News
from bot.store import connections, letters
from bot.store.work import Work


def handle(work: Work, mail: Incoming, tie: Tie) -> None:
    case, detail = tie.case, clean(work, " ".join(mail.new_text[:1000].split()))
    if case is None or tie.rotation is None or not tie.in_thread:
        return
    connection = case.connection
    if mail.tokens:  # An approval request, which carries the rotation's reference too.
        _request_bounced(work, mail, detail)
        return
    failed = mail.failed_recipients or _only_recipient(work, mail, tie.rotation)
    if mail.hard_bounce and (dead := [one for one in failed if one in connection.contacts]):
        for address in dead:
            communication.bounced(work, connections.get(work.tx, connection.id), address, detail)
        advance(work, connection.id)
    elif rations.draw(work, "others", connection):  # A full mailbox, a filter, a list's member.
        facts = {"addresses": [clean(work, one) for one in failed[:10]], "detail": detail}
        work.record("intake.came_back", case.subject, **facts)
        notices.tell_operators(work, News("intake.undelivered", connection.id, facts))


def _only_recipient(work: Work, mail: Incoming, rotation: int) -> tuple[str, ...]:
    """For a notice that names nobody. A reference would not do: mail to the team has one too."""
    returned = [one for one in letters.thread(work.tx, rotation) if one.message_id in mail.thread]
    written_to = {address for letter in returned for address in letter.recipients}
    return tuple(written_to) if len(written_to) == 1 else ()


def _request_bounced(work: Work, mail: Incoming, detail: str) -> None:
    for holder in ties.holders(work, mail):
        if rations.draw(work, "faults"):
            facts = {"person": holder.person, "cause": detail}
            work.record("person_unreachable", **facts)
            notices.tell_operators(work, News("news.person_unreachable", facts=facts))
