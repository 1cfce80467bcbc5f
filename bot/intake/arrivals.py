"""From fetched mail to stored mail: private keys are cut out and banned, the rest is sealed."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import datetime

from pydantic_core import to_jsonable_python

from bot.agents import notices
from bot.faults import Refusal
from bot.intake import leaks, rations, ties
from bot.mail.imap import Fetched
from bot.mail.incoming import Incoming
from bot.mail.reader import LARGE, Outcome, Reader
from bot.mail.sorting import Rule
from bot.rotation.effects import News
from bot.store import inbox
from bot.store.database import Store
from bot.store.inbox import Received
from bot.store.work import Work

BELL = "inbox"
_REMEMBERED = 200


class Arrivals:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._reader = Reader()
        self._readings: dict[str, Incoming] = {}  # Spares the handler a second parse.

    async def close(self) -> None:
        await self._reader.close()

    async def store(
        self,
        mails: Sequence[Fetched],
        is_older: Callable[[Fetched], bool],
        move_cursor: Callable[[Work], None],
        *,
        junk: bool,
    ) -> None:
        """Mail from before the first start is left out, unless it answers a mail of ours."""

        def wanted(work: Work, mail: Fetched, outcome: Outcome) -> bool:
            return not is_older(mail) or _answers_us(work, outcome)

        kept, copies = await self._prepare(mails, wanted)

        def commit(work: Work) -> None:
            for mail in copies + _keep_all(work, kept, junk=junk):
                inbox.add(work.tx, mail.place, mail.digest, work.now, Rule.DUPLICATE, junk=junk)
            move_cursor(work)

        await self._store.run(commit)

    async def recover(self, mails: Sequence[Fetched], first_start: datetime) -> None:
        """From a folder that we do not follow, only what concerns a partner or an approval."""

        def wanted(work: Work, mail: Fetched, outcome: Outcome) -> bool:
            if mail.arrived_at < first_start:
                return _answers_us(work, outcome)
            if isinstance(outcome, Refusal) or outcome.private_key:  # A person must look.
                return True
            return _answers_us(work, outcome, or_from_contact=True)

        kept, _ = await self._prepare(mails, wanted)
        await self._store.run(_keep_all, kept, junk=False)

    async def _prepare(
        self, mails: Sequence[Fetched], wanted: Callable[[Work, Fetched, Outcome], bool]
    ) -> tuple[list[tuple[Fetched, Outcome]], list[Fetched]]:
        """The new mails that are wanted, with their readings; and those that we have already."""
        digests = [mail.digest for mail in mails]
        known = await self._store.look(lambda work: inbox.already_have(work.tx, digests))
        new = [mail for mail in mails if mail.digest not in known]
        read = list(zip(new, await self._reader.read_all([mail.raw for mail in new]), strict=True))
        kept = await self._store.look(lambda work: [pair for pair in read if wanted(work, *pair)])
        for mail, outcome in kept:
            if isinstance(outcome, Incoming):
                for offset in range(inbox.PIECE_BYTES, len(outcome.stored), inbox.PIECE_BYTES):
                    await self._store.run(_put_piece, mail, outcome, offset)
                self._remember(mail.digest, outcome)
        return kept, [mail for mail in mails if mail.digest in known]

    def _remember(self, digest: str, reading: Incoming) -> None:
        if len(self._readings) >= _REMEMBERED:
            del self._readings[next(iter(self._readings))]
        if len(reading.text) <= LARGE:
            self._readings[digest] = replace(reading, stored=b"")

    async def reading_of(self, mail: Received) -> Outcome:
        if remembered := self._readings.pop(mail.digest, None):
            return remembered
        raw = await self._store.look(lambda work: inbox.content(work.tx, work.vault, mail))
        [outcome] = await self._reader.read_all([raw])
        if isinstance(outcome, Refusal):
            return outcome
        if mail.key_cut:  # What is left of it cannot tell which key was the leaked one's half.
            outcome = replace(outcome, keys=(), key_faults=("keys.private",))
        return replace(outcome, stored=b"")


def _answers_us(work: Work, outcome: Outcome, *, or_from_contact: bool = False) -> bool:
    if isinstance(outcome, Refusal):
        return False
    tie = ties.find(work, outcome)
    return bool(ties.holders(work, outcome) or tie.in_thread or (or_from_contact and tie.cases))


def _put_piece(work: Work, mail: Fetched, reading: Incoming, offset: int) -> None:
    inbox.put_piece(work.tx, work.vault, mail.digest, reading.stored, offset, work.now)


def _keep_all(work: Work, mails: Sequence[tuple[Fetched, Outcome]], *, junk: bool) -> list[Fetched]:
    """Returns those that another folder's poller, or this very batch, has brought meanwhile."""
    known = inbox.already_have(work.tx, [mail.digest for mail, _ in mails])
    copies = []
    for mail, outcome in mails:
        if mail.digest in known:
            copies.append(mail)
        elif isinstance(outcome, Refusal):
            inbox.add(work.tx, mail.place, mail.digest, work.now, inbox.UNREADABLE, junk=junk)
            _report_unreadable(work, mail, outcome)
        else:
            _put_piece(work, mail, outcome, 0)
            inbox.add(
                work.tx, mail.place, mail.digest, work.now, junk=junk, key_cut=outcome.private_key
            )
            work.bells.add(BELL)
            if outcome.private_key:
                leaks.report(work, outcome, mail.place)
        known.add(mail.digest)
    return copies


def _report_unreadable(work: Work, mail: Fetched, why: Refusal) -> None:
    facts = {"place": mail.place, "digest": mail.digest, "code": why.code, "facts": why.facts}
    work.record("intake.not_kept", **facts)
    if rations.draw(work, "faults"):
        shown = to_jsonable_python({**facts, "arrived_at": mail.arrived_at})
        notices.tell_operators(work, News("intake.unreadable", facts=shown))
