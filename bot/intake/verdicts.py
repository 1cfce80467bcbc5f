"""Sorting a stored mail with what the store knows, and acting on the rule that it hits."""

import hashlib
from dataclasses import dataclass, replace

from bot.intake import answers, bounces, partners, ties
from bot.intake.ties import Tie
from bot.intake.words import QUOTE, clean
from bot.mail.incoming import Incoming
from bot.mail.sorting import Known, Rule, sort
from bot.rotation.replies import Reading
from bot.store import inbox
from bot.store.inbox import Received
from bot.store.work import Work


@dataclass(frozen=True, slots=True)
class Verdict:
    row: Received
    mail: Incoming
    rule: Rule
    tie: Tie
    gist: str | None

    @property
    def is_reply(self) -> bool:
        """A person's words, or a machine's that say something, such as "ticket resolved"."""
        if self.rule is Rule.AUTO_REPLY:
            says_something = self.mail.has_content and not (self.mail.absent or self.mail.tokens)
            return says_something and bool(self.tie.cases) and not self.tie.guessed
        return self.rule is Rule.PARTNER


def judge(work: Work, row: Received, mail: Incoming) -> Verdict:
    """Changes nothing."""
    if mail.tokens and not (ties.holders(work, mail) or ties.team_member(work, mail.sender)):
        mail = replace(mail, tokens=())  # A partner may run Relève too.
    tie, gist = ties.find(work, mail), _gist(mail)
    known = Known(
        our_address=work.settings.mail.address,
        seen_before=gist is not None and inbox.has_gist(work.tx, gist),
        tied=bool(tie.cases) and not (tie.guessed and mail.bulk),
    )
    return Verdict(row, mail, sort(mail, known), tie, gist)


def follow(work: Work, verdict: Verdict, reading: Reading | None) -> None:
    row, mail, tie = verdict.row, verdict.mail, verdict.tie
    rotation = _filed_under(verdict)
    if verdict.is_reply:
        partners.reply(work, row.id, mail, tie, reading)
    elif verdict.rule is Rule.APPROVAL:
        rotation = answers.decide(work, mail)
    elif verdict.rule is Rule.BOUNCE:
        bounces.handle(work, mail, tie)
    elif verdict.rule is Rule.AUTO_REPLY and mail.absent and not mail.tokens:
        partners.absence(work, row.id, mail, tie)
    elif verdict.rule is Rule.UNKNOWN and not answers.lacks_its_token(work, mail):
        partners.stranger(work, row, mail)
    said = clean(work, mail.new_text, QUOTE) if verdict.is_reply else None
    inbox.settle(
        work.tx, row.id, verdict.rule, gist=verdict.gist, rotation_id=rotation, new_text=said
    )


def _filed_under(verdict: Verdict) -> int | None:
    case = verdict.tie.case
    if case is None or verdict.rule in (Rule.OWN_MAIL, Rule.DUPLICATE):
        return None
    return case.open.id if case.open else verdict.tie.rotation


def _gist(mail: Incoming) -> str | None:
    """Not the Message-ID alone: some systems give the same one to every mail."""
    if not mail.message_id:
        return None
    facts = (mail.message_id, mail.sender, mail.dmarc, mail.bulk, mail.text, mail.key_faults)
    keys = [key.fingerprint for key in mail.keys]
    return hashlib.sha256("\n".join(map(str, (*facts, *keys))).encode(errors="replace")).hexdigest()
