"""One message being answered: what its handler can do, and what the person sees meanwhile."""

import asyncio
import contextlib

from bot.config import Person
from bot.faults import Deferred, Rejected, Unavailable
from bot.store.database import Store
from bot.telegram.api import MAX_FILE, Api
from bot.telegram.incoming import Incoming
from bot.telegram.outgoing import Outgoing
from bot.views.message import texts_for

WORKING_AFTER = 3.0
_TYPING_LASTS = 4.5
# A command is answered sooner than this, and "typing" would outlast its answer on the screen.
_INSTANT = 0.2


class Turn:
    def __init__(self, store: Store, api: Api, person: Person, incoming: Incoming) -> None:
        self.store = store
        self.person = person
        self.incoming = incoming
        self.t = texts_for(store.settings, person)
        self._api = api
        self._over = asyncio.Event()
        self._progress: asyncio.Task[int | None] | None = None

    async def download(self, limit: int = MAX_FILE) -> bytes:
        """The message's file. Raises `Refusal` past `limit` bytes, or if Telegram withholds it."""
        assert self.incoming.file
        return await self._api.download(self.incoming.file, limit)

    async def say(self, text: str) -> None:
        """A word ahead of the answer. If Telegram will not take it, the answer still follows."""
        word = Outgoing(text=text, replaces=await self.end_progress())
        with contextlib.suppress(Unavailable, Deferred, Rejected):
            await self._api.send(self.incoming.chat, word)
        self.show_progress()

    def show_progress(self, *, quick: bool = False) -> None:
        self._over.clear()
        self._progress = asyncio.create_task(self._keep_company(_INSTANT if quick else 0))

    async def end_progress(self) -> int | None:
        """Returns the "working on it" to edit. It is awaited, since one cut short would stay."""
        self._over.set()
        progress, self._progress = self._progress, None
        return await progress if progress else None

    async def _keep_company(self, delay: float) -> int | None:
        chat, working = self.incoming.chat, None
        if delay and await self._ends_within(delay):
            return None
        await self._api.show_typing(chat)
        if await self._ends_within(WORKING_AFTER - delay):
            return None
        with contextlib.suppress(Unavailable, Deferred, Rejected):
            note = Outgoing(text=self.t("telegram.working"))
            working = await self._api.send(chat, note, silent=True)
        while not self._over.is_set():
            await self._api.show_typing(chat)
            await self._ends_within(_TYPING_LASTS)
        return working

    async def _ends_within(self, seconds: float) -> bool:
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._over.wait()
        return self._over.is_set()
