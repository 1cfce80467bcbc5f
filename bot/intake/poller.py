"""Following one folder: each mail is stored in the transaction that moves the cursor past it."""

from collections import deque
from dataclasses import asdict, dataclass, replace
from datetime import UTC, date, datetime, timedelta
from functools import partial

from bot.intake.arrivals import Arrivals
from bot.mail import folders
from bot.mail.imap import Account, Declined, Fetched, Mailbox, Selected
from bot.store import marks
from bot.store.database import Store
from bot.store.work import Work

_FIRST_START = "mailbox_first_start"
_FIRST_WAIT = 0.5
_DAY = timedelta(days=1)  # More than the server's zone and clock can be off by.


@dataclass(frozen=True, slots=True)
class Cursor:
    validity: int
    uid: int  # Everything up to it is stored.
    found_up_to: int  # The mail that was already there when we first saw these UIDs.
    whole_on: str  # The last day on which no mail was left unread, anywhere.
    missed: bool = False  # Since that day, a mail has left the folder before we read it.


def first_start(work: Work) -> datetime:
    """By the real clock, since it is compared with the server's."""
    if marks.get(work.tx, _FIRST_START) is None:
        marks.put(work.tx, _FIRST_START, datetime.now(UTC).isoformat())
    return datetime.fromisoformat(marks.get(work.tx, _FIRST_START))


class Poller:
    def __init__(self, store: Store, account: Account, arrivals: Arrivals, *, junk: bool) -> None:
        self._store = store
        self._account = account
        self._arrivals = arrivals
        self._junk = junk
        self._imap = store.settings.mail.imap
        # Noted before any loop runs, so that it comes before the first mail that we send.
        self._first_start = store.write(first_start)
        self._mailbox: Mailbox | None = None
        self._selected: Selected | None = None
        self._wait = _FIRST_WAIT
        self._unread: deque[int] = deque()

    async def turn(self, *, wait: bool = True) -> bool:
        """Take one step, and say so; or, with all read, wait for more."""
        try:
            if self._mailbox is None:
                # Its first turn never waits, so that the end of an outage is known at once.
                self._mailbox, wait = await self._account.open(), False
            selected = await self._select(self._mailbox)
            if selected and await self._step(self._mailbox, selected):
                self._wait = _FIRST_WAIT
                return True
            if wait:
                # Some servers never announce a mail that came just before IDLE began, and mails
                # come in bursts: look again soon, then less and less often.
                seconds = min(self._wait, self._imap.poll_seconds)
                self._wait = seconds * 4
                await self._mailbox.wait_for_change(selected, seconds)
            return False
        except BaseException:
            await self.close()
            raise

    async def close(self) -> None:
        if self._mailbox:
            self._mailbox.close()
        self._mailbox, self._selected = None, None
        self._unread.clear()

    async def _step(self, mailbox: Mailbox, selected: Selected) -> bool:
        cursor = await self._cursor(mailbox, selected)
        today = _today()
        if cursor.uid < selected.last_uid:
            await self._take_batch(mailbox, selected, cursor)
        elif cursor.missed or cursor.whole_on != today:
            if cursor.missed or not self._junk:  # A server's rule leaves no gap in the UIDs.
                await self._search_elsewhere(mailbox, cursor)
            await self._store.run(_save, selected, replace(cursor, whole_on=today, missed=False))
        else:
            return False
        return True

    async def _select(self, mailbox: Mailbox) -> Selected | None:
        """Anew each time that all is read: it tells of new mail, and of a change of UIDs."""
        if not self._unread:
            known = self._selected and self._selected.folder
            find = folders.junk if self._junk else folders.inbox
            folder = known or find(await mailbox.folders(), self._imap)
            self._selected = await mailbox.select(folder) if folder else None
        return self._selected

    async def _cursor(self, mailbox: Mailbox, selected: Selected) -> Cursor:
        saved = await self._store.look(lambda work: marks.get(work.tx, _mark(work, selected)))
        if saved and saved["validity"] == selected.validity:
            return Cursor(**saved)
        # New UIDs. What we have stored already will be known by its hash.
        recent = await mailbox.uids_since(self._first_start.date() - _DAY)
        start = min([selected.last_uid + 1, *recent]) - 1
        whole_on = saved["whole_on"] if saved else self._first_start.date().isoformat()
        missed = not self._junk  # Mail may have been filed away before this first sight.
        cursor = Cursor(selected.validity, start, selected.last_uid, whole_on, missed)
        await self._store.run(_save, selected, cursor)
        return cursor

    async def _take_batch(self, mailbox: Mailbox, selected: Selected, cursor: Cursor) -> None:
        unread = self._unread
        if not unread:
            unread.extend(await mailbox.uids(cursor.uid, selected.last_uid))
        found = await mailbox.fetch(selected, list(unread))
        for _ in found:
            unread.popleft()
        mails = [mail for mail in found.values() if mail]
        last = max(found) if unread else selected.last_uid
        moved = replace(cursor, uid=last, missed=cursor.missed or len(mails) < last - cursor.uid)

        def is_older(mail: Fetched) -> bool:
            return mail.uid <= cursor.found_up_to and mail.arrived_at < self._first_start

        move = partial(_save, selected=selected, cursor=moved)
        await self._arrivals.store(mails, is_older, move, junk=self._junk)

    async def _search_elsewhere(self, mailbox: Mailbox, cursor: Cursor) -> None:
        """For a mail that a person or a rule has filed away, or deleted, before we read it."""
        since = date.fromisoformat(cursor.whole_on) - _DAY
        for folder in folders.others(await mailbox.folders(), self._imap):
            try:
                selected = await mailbox.select(folder)
            except Declined:  # Listed, but someone else's.
                continue
            uids = await mailbox.uids_since(since)
            while found := await mailbox.fetch(selected, uids):
                del uids[: len(found)]
                mails = [mail for mail in found.values() if mail]
                await self._arrivals.recover(mails, self._first_start)


def _today() -> str:
    return datetime.now(UTC).date().isoformat()


def _mark(work: Work, selected: Selected) -> str:
    mail = work.settings.mail
    return f"mailbox:{mail.imap.username or mail.address}@{mail.imap.host}/{selected.folder.name}"


def _save(work: Work, selected: Selected, cursor: Cursor) -> None:
    marks.put(work.tx, _mark(work, selected), asdict(cursor))
