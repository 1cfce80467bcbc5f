"""One IMAP connection. It only reads: no flag is set, and no mail is moved or deleted.

aioimaplib neither fails nor times out most commands when the link dies, so every call here races
the loss of the connection and has a deadline. After `Unavailable`, close it and open another.
"""

import asyncio
import contextlib
import hashlib
import re
import ssl
from collections.abc import Awaitable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import date, datetime
from email.utils import parsedate_to_datetime
from typing import Any

import aioimaplib  # type: ignore[import-untyped]

from bot.config import Settings
from bot.faults import Unavailable
from bot.mail.folders import Folder, listed
from bot.mail.limits import MAX_BYTES
from bot.mail.oauth import Tokens, token_source

TIMEOUT = 30.0
BATCH = 25  # aioimaplib's parser recurses once for each line of an answer.
_FIRST_BYTES = 2**17
_NEXT_BYTES = 2**21
_LONGEST_IDLE = 240  # Firewalls forget a quiet connection after about five minutes.


class Declined(Unavailable):
    """The server answered no, and the connection is still sound."""


@dataclass(frozen=True, slots=True)
class Selected:
    folder: Folder
    validity: int
    last_uid: int  # The highest that was ever given, whether that mail is still there or not.
    count: int


@dataclass(frozen=True, slots=True)
class Fetched:
    uid: int
    place: str
    arrived_at: datetime
    digest: str
    raw: bytes = field(repr=False)  # Cut soon after `MAX_BYTES`; the digest covers it all.


@dataclass(frozen=True)
class Account:
    settings: Settings
    tls: ssl.SSLContext | None
    tokens: Tokens | None

    @classmethod
    def of(cls, settings: Settings) -> Account:
        tls = settings.network.tls() if settings.mail.imap.security == "tls" else None
        return cls(settings, tls, token_source(settings))

    async def open(self) -> Mailbox:
        imap = self.settings.mail.imap
        token = await self.tokens() if self.tokens else None
        mailbox = Mailbox(imap.host, imap.port, self.tls)
        try:
            password = imap.password.get_secret_value() if imap.password else ""
            await mailbox.log_in(imap.username or self.settings.mail.address, password, token)
        except BaseException:
            mailbox.close()
            raise
        return mailbox


class Mailbox:
    def __init__(self, host: str, port: int, tls: ssl.SSLContext | None) -> None:
        self._name = f"{host}:{port}"
        self._lost = asyncio.Event()
        self._client = aioimaplib.IMAP4(
            host, port, timeout=None, conn_lost_cb=lambda _: self._lost.set(), ssl_context=tls
        )
        self._idle_refused = False

    def close(self) -> None:
        protocol = self._client.protocol
        for task in (*self._client.tasks, *protocol.tasks):
            task.cancel()
        if protocol.transport:
            protocol.transport.abort()

    async def log_in(self, user: str, password: str, token: str | None) -> None:
        await self._call("connecting", self._client.wait_hello_from_server())
        if token:
            await self._ask("OAuth login", self._client.xoauth2(user, token))
        else:
            await self._ask("login", self._client.login(aioimaplib.quoted(user), password))
        await self._call("CAPABILITY", self._client.protocol.capability())  # A login changes them.

    async def folders(self) -> list[Folder]:
        return listed(await self._ask("LIST", self._client.list('""', "*")))

    async def select(self, folder: Folder) -> Selected:
        answer = self._client.select(aioimaplib.quoted(folder.wire_name))
        text = b"\n".join(await self._ask(f"opening {folder.name}", answer))
        validity, following = _number(rb"UIDVALIDITY (\d+)", text), _number(rb"UIDNEXT (\d+)", text)
        count = _number(rb"(\d+) EXISTS", text)
        last = following - 1 if following else max(await self._search("ALL"), default=0)
        return Selected(folder, validity, last, count)

    async def uids(self, after: int, last: int) -> list[int]:
        return [uid for uid in await self._search(f"UID {after + 1}:{last}") if after < uid <= last]

    async def uids_since(self, day: date) -> list[int]:
        """The day is the server's own, in whatever zone it keeps."""
        return await self._search(f"SINCE {day.day}-{aioimaplib.Months[day.month]}-{day.year}")

    async def _search(self, criteria: str) -> list[int]:
        lines = await self._ask("SEARCH", self._client.uid_search(criteria, charset=None))
        return sorted(int(word) for line in lines[:-1] for word in line.split() if word.isdigit())

    async def fetch(self, selected: Selected, uids: Sequence[int]) -> dict[int, Fetched | None]:
        """The first few of `uids`, and one large mail at most. None for one that has left."""
        uids = uids[:BATCH]
        beginnings = await self._fetch(uids, 0, _FIRST_BYTES)
        found: dict[int, Fetched | None] = {}
        for uid in uids:
            found[uid] = (
                await self._rest(selected, uid, *beginnings[uid]) if uid in beginnings else None
            )
            if (mail := found[uid]) and len(mail.raw) > _NEXT_BYTES:
                break
        gone = ",".join(str(uid) for uid, mail in found.items() if mail is None)
        if gone and await self._search(f"UID {gone}"):  # To pass over it would lose it.
            raise self._fault(f"fetching UID {gone}", "the server lists it, and does not give it")
        return found

    async def _rest(
        self, selected: Selected, uid: int, arrived_at: datetime, piece: bytes
    ) -> Fetched | None:
        """Until a piece comes short: Exchange's RFC822.SIZE is only an estimate."""
        pieces, digest, size, asked = [piece], hashlib.sha256(piece), len(piece), _FIRST_BYTES
        while len(piece) == asked:
            asked = _NEXT_BYTES
            if not (more := (await self._fetch([uid], size, asked)).get(uid)):
                return None
            piece = more[1]
            digest.update(piece)
            if size <= MAX_BYTES:
                pieces.append(piece)
            size += len(piece)
        place = f"{selected.folder.name};UIDVALIDITY={selected.validity}/;UID={uid}"
        return Fetched(uid, place, arrived_at, digest.hexdigest(), b"".join(pieces))

    async def _fetch(
        self, uids: Sequence[int], offset: int, length: int
    ) -> dict[int, tuple[datetime, bytes]]:
        if not uids:
            return {}
        parts = f"(UID INTERNALDATE BODY.PEEK[]<{offset}.{length}>)"
        answer = self._client.uid("fetch", ",".join(map(str, uids)), parts)
        lines = await self._ask(f"fetching from UID {uids[0]}", answer)
        return {uid: (arrived_at, body) for uid, arrived_at, body in _bodies(lines)}

    async def wait_for_change(self, selected: Selected | None, seconds: float) -> None:
        """By IDLE or, with no IDLE or no folder to watch, by letting the time pass."""
        can_idle = self._client.has_capability("IDLE") and not self._idle_refused
        idling = selected and can_idle and await self._call("IDLE", self._start_idle())
        if not (selected and idling):
            await asyncio.sleep(seconds)
            return
        seconds = min(seconds, _LONGEST_IDLE)
        await self._call("IDLE", self._change(selected.count, seconds), seconds)
        self._client.idle_done()
        await self._call("IDLE", idling)

    async def _start_idle(self) -> Any:
        try:
            return await self._client.idle_start()
        except aioimaplib.Abort:
            self._idle_refused = True
            return None

    async def _change(self, count: int, seconds: float) -> None:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                while True:
                    pushed = b"\n".join(await self._client.wait_server_push())
                    counts = {int(number) for number in re.findall(rb"(\d+) EXISTS", pushed)}
                    if counts - {count} or b" EXPUNGE" in pushed:
                        return

    async def _ask(self, what: str, command: Awaitable[Any]) -> list[bytes]:
        result, lines = await self._call(what, command)
        if result != "OK":
            raise Declined(f"{self._name}, {what}: refused: {lines[-1].decode(errors='replace')}")
        return list(lines)

    async def _call[T](self, what: str, call: Awaitable[T], lasting: float = 0) -> T:
        task, loss = asyncio.ensure_future(call), asyncio.ensure_future(self._lost.wait())
        try:
            done, _ = await asyncio.wait(
                (task, loss), timeout=lasting + TIMEOUT, return_when=asyncio.FIRST_COMPLETED
            )
            if task in done:
                return task.result()
        except (OSError, aioimaplib.AioImapException) as error:
            raise self._fault(what, str(error)) from error
        finally:
            task.cancel()
            loss.cancel()
        raise self._fault(what, "the connection was lost" if done else "no answer")

    def _fault(self, what: str, cause: str) -> Unavailable:
        return Unavailable(f"{self._name}, {what}: {cause}")


def _number(pattern: bytes, text: bytes) -> int:
    return int(found[1]) if (found := re.search(pattern, text)) else 0


def _bodies(lines: Sequence[bytes | bytearray]) -> Iterator[tuple[int, datetime, bytes]]:
    """Items come in any order around the body, and a person's flag changes come among them."""
    starts = [n for n, line in enumerate(lines) if _opens_a_message(line)]
    for start, end in zip(starts, [*starts[1:], len(lines)], strict=False):
        items = b" ".join(line for line in lines[start:end] if isinstance(line, bytes))
        body = b"".join(line for line in lines[start:end] if isinstance(line, bytearray))
        arrived = re.search(rb'INTERNALDATE " ?(\d+)-(\w+)-([^"]+)"', items)
        # NIL in place of the body stands for a mail that was expunged.
        if arrived and re.search(rb'BODY\[\](?:<\d+>)? ["{]', items):
            arrived_at = parsedate_to_datetime(b" ".join(arrived.groups()).decode())
            yield _number(rb"UID (\d+)", items), arrived_at, body


def _opens_a_message(line: bytes | bytearray) -> bool:
    return isinstance(line, bytes) and re.match(rb"\d+ FETCH \(", line) is not None
