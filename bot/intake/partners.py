"""Mail from outside: a partner's reply, an absence notice, a stranger's letter."""

from dataclasses import replace

from bot.agents import communication, notices, replies
from bot.faults import Refusal
from bot.intake import rations, ties
from bot.intake.ties import Tie
from bot.intake.words import QUOTE, clean
from bot.keys import pasted
from bot.mail import remarks
from bot.mail.doubts import doubts
from bot.mail.headers import Dmarc
from bot.mail.incoming import Incoming, read
from bot.rotation import actions as do
from bot.rotation.details import ADDRESS, MAX_CONTACTS
from bot.rotation.effects import News
from bot.rotation.model import Case, Connection
from bot.rotation.policy import SAFETY_MARGIN
from bot.rotation.replies import Reading, Reply
from bot.store import awaited, keyring, letters
from bot.store.inbox import Received
from bot.store.work import Work

_MOST_QUESTIONS = 3
_MOST_KEYS = 10
_LONGEST_FOR_THE_MODEL = 20_000


def words_to_read(work: Work, mail: Incoming, tie: Tie) -> tuple[int, str] | None:
    """The connection and the text, where a model's reading of a reply would be used."""
    case = tie.case
    if case is None or case.open is None or _from_our_team(work, mail, case):
        return None
    if _remarks(work, mail, case):  # Mixed with our own words, they are for a person to read.
        return None
    if not 0 < len(mail.new_text) <= _LONGEST_FOR_THE_MODEL:  # The end may undo the beginning.
        return None
    if not rations.left(work, _ration(mail, case.connection), case.connection):
        return None
    return case.connection.id, clean(work, mail.new_text, _LONGEST_FOR_THE_MODEL)


def reply(work: Work, number: int, mail: Incoming, tie: Tie, reading: Reading | None) -> None:
    case = tie.case
    if case is None:
        _ask_which(work, number, mail, tie)
    elif rations.draw(work, _ration(mail, case.connection), case.connection):
        said = _as_reply(work, number, mail, tie, case)
        if not _from_our_team(work, mail, case) or mail.forwarded_from or said.keys:
            replies.receive(work, case.connection.id, replace(said, reading=reading))
        elif not mail.automatic:  # A colleague writes to the partner, and copies us.
            work.record("intake.copied", case.subject, mail=number, sender=said.sender)
            notices.tell_operators(work, News("intake.colleague", case.connection.id, reply=said))


def absence(work: Work, number: int, mail: Incoming, tie: Tie) -> None:
    """It confirms nothing, and changes nothing without a click."""
    for case in () if tie.guessed else tie.cases[:_MOST_QUESTIONS]:
        concerned = _owes_us_something(case) and not _from_our_team(work, mail, case)
        if concerned and rations.draw(work, "others", case.connection):
            _offer_cover(work, mail, case, _as_reply(work, number, mail, tie, case))


def stranger(work: Work, row: Received, mail: Incoming) -> None:
    if not row.junk and rations.draw(work, "strangers"):
        said = _as_reply(work, row.id, mail, Tie(), None)
        said = replace(said, doubts=doubts(mail, awaited.addresses(work.tx)))
        facts = {"subject": clean(work, mail.subject)}
        notices.tell_operators(work, News("intake.stranger", facts=facts, reply=said))


def _ask_which(work: Work, number: int, mail: Incoming, tie: Tie) -> None:
    first = tie.cases[0].connection
    if not rations.draw(work, _ration(mail, first), first):
        return
    facts = {"subject": clean(work, mail.subject), "names": [c.connection.name for c in tie.cases]}
    if len(tie.cases) > _MOST_QUESTIONS or not any(case.open for case in tie.cases):
        said = _as_reply(work, number, mail, tie, tie.cases[0])
        notices.tell_operators(work, News("intake.several", facts=facts, reply=said))
        return
    for case in tie.cases:
        said, connection = _as_reply(work, number, mail, tie, case), case.connection
        action, key = do.Tie(connection.id, said), f"tie:{number}:{connection.id}"
        notices.propose(work, "intake.which", [action], case.subject, key=key, reply=said, **facts)


def _offer_cover(work: Work, mail: Incoming, case: Case, said: Reply) -> None:
    connection, rotation, day = case.connection, case.open, mail.back_on
    assert rotation
    work.record("intake.absent", rotation, mail=said.mail, sender=said.sender, back_on=day)
    may_pause = not rotation.compromised and work.today <= connection.expires_on - SAFETY_MARGIN
    if day and may_pause and day > max(work.today, rotation.promised_for or work.today):
        hold = do.Hold(connection.id, day)
        notices.propose(work, "intake.back_on", [hold], rotation, reply=said, day=day)
    deputy, contacts = mail.deputy or "", connection.contacts
    is_new = deputy not in contacts and not ties.is_ours(work, deputy)
    if ADDRESS.fullmatch(deputy) and is_new and len(contacts) < MAX_CONTACTS:
        add = do.Set(connection.id, {"contacts": [*contacts, deputy]})
        notices.propose(work, "intake.deputy", [add], rotation, reply=said, deputy=deputy)


def _owes_us_something(case: Case) -> bool:
    try:
        communication.chaseable(case)
    except Refusal:
        return False
    return True


def _from_our_team(work: Work, mail: Incoming, case: Case) -> bool:
    """In a rehearsal, one of the team is the contact."""
    return ties.is_ours(work, mail.sender) and mail.sender not in case.connection.contacts


def _ration(mail: Incoming, connection: Connection) -> str:
    """Apart, so that a ticket system's chatter cannot crowd out the contact's own word."""
    return "contacts" if mail.sender in connection.contacts and not mail.automatic else "others"


def _remarks(work: Work, mail: Incoming, case: Case | None) -> str:
    """What the sender typed inside our own mail."""
    if not (mail.annotated and case and case.open):
        return ""
    ours = [read(letter.raw).text for letter in letters.thread(work.tx, case.open.id) if letter.raw]
    return "\n".join(remarks.added(mail.annotated, ours))


def _as_reply(work: Work, number: int, mail: Incoming, tie: Tie, case: Case | None) -> Reply:
    contacts = case.connection.contacts if case else ()
    relayed = bool(case and _from_our_team(work, mail, case) and mail.forwarded_from)
    author = ties.author(work, mail) if relayed else mail.sender
    inside = _remarks(work, mail, case)
    typed = pasted.public_keys(inside)
    offered = [key for key in mail.keys if key in mail.new_keys or key in typed][:_MOST_KEYS]
    # The remarks come first, or a long signature would push them off the card.
    words = mail.forwarded_text if relayed else mail.new_text
    ours = [
        key for key in offered if (known := keyring.find(work.tx, key.fingerprint)) and known.held
    ]
    found = doubts(replace(mail, sender=author, reply_to=()) if relayed else mail, contacts)
    if relayed:
        found += ("intake.forwarded",)
    if inside:
        found += ("intake.inside",)
    return Reply(
        mail=number,
        sender=clean(work, author),
        text=clean(work, f"{inside}\n\n{words}".strip(), QUOTE),
        known_contact=author in contacts,
        in_thread=bool(case and case.open and tie.rotation == case.open.id),
        verified=mail.dmarc is Dmarc.PASS and not relayed,
        doubts=found,
        automatic=mail.automatic,
        keys=tuple(key.line for key in offered if key not in ours),
        key_faults=mail.key_faults,
    )
