"""Which rotation a mail is about: by its thread, then by a reference, then by its sender."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from bot.config import Person
from bot.mail.incoming import Incoming
from bot.rotation.model import Case, Rotation
from bot.store import approvals, awaited, connections, letters, rotations
from bot.store.approvals import Holder
from bot.store.work import Work

_REFERENCE = re.compile(rotations.REFERENCE)
_MOST = 50  # Of each clue, so that no mail costs thousands of queries.


@dataclass(frozen=True, slots=True)
class Tie:
    cases: tuple[Case, ...] = ()
    in_thread: bool = False  # It quotes something that only our mail's readers know.
    guessed: bool = False  # By the sender's domain alone.
    rotation: int | None = None  # The one that it names, which may be over.

    @property
    def case(self) -> Case | None:
        """None in doubt."""
        return self.cases[0] if len(self.cases) == 1 and not self.guessed else None


def find(work: Work, mail: Incoming) -> Tie:
    by_thread = _by_thread(work, mail)
    if by_thread and not by_thread[0].closed_at:
        # "Done for RLV-…", written in another rotation's thread, must not confirm that one.
        named = _referred_to(work, f"{mail.subject}\n{mail.new_text}")
        return _to(work, by_thread + [one for one in named if not one.closed_at])
    # Last year's thread is a handy place to answer this year's mail from.
    for text in mail.subject, mail.new_text, mail.text:
        if still_open := [one for one in _referred_to(work, text) if not one.closed_at]:
            return _to(work, still_open)
    if past := by_thread or _referred_to(work, mail.text):
        return _to(work, past)
    return _by_sender(work, author(work, mail))


def holders(work: Work, mail: Incoming) -> list[Holder]:
    """Of the approval tokens in the mail that are really ours."""
    found = (approvals.holder_of(work.tx, token) for token in mail.tokens[:_MOST])
    return list(dict.fromkeys(filter(None, found)))


def team_member(work: Work, address: str) -> Person | None:
    return next((person for person in work.settings.people if person.email == address), None)


def is_ours(work: Work, address: str) -> bool:
    return address == work.settings.mail.address or team_member(work, address) is not None


def author(work: Work, mail: Incoming) -> str:
    """Only our own team is believed about whose mail it forwards."""
    return (is_ours(work, mail.sender) and mail.forwarded_from) or mail.sender


def _by_thread(work: Work, mail: Incoming) -> list[Rotation]:
    for message_id in islice((one for one in mail.thread if one.startswith("<releve.")), _MOST):
        if number := letters.rotation_of(work.tx, message_id):
            return [rotations.get(work.tx, number)]
    return []


def _referred_to(work: Work, text: str) -> list[Rotation]:
    references = islice(dict.fromkeys(_REFERENCE.findall(text.upper())), _MOST)
    return [one for name in references if (one := rotations.with_reference(work.tx, name))]


def _to(work: Work, named: list[Rotation]) -> Tie:
    cases = _cases(work, (rotation.connection_id for rotation in named))
    return Tie(cases, in_thread=True, rotation=named[0].id if len(cases) == 1 else None)


def _by_sender(work: Work, sender: str) -> Tie:
    if "@" not in sender:
        return Tie()
    if theirs := _cases(work, (one.id for one in connections.with_contact(work.tx, sender))):
        return Tie(tuple(case for case in theirs if case.open) or theirs)
    if is_ours(work, sender):
        return Tie()
    return Tie(_cases(work, awaited.at_domain(work.tx, sender.rpartition("@")[2])), guessed=True)


def _cases(work: Work, numbers: Iterable[int]) -> tuple[Case, ...]:
    return tuple(map(work.case, islice(dict.fromkeys(numbers), _MOST)))
