"""Fetching updates. Each is stored before the next request lets Telegram forget it."""

import asyncio
import contextlib
import logging
from collections import Counter
from collections.abc import Coroutine
from datetime import timedelta

from bot.faults import Deferred, Rejected, Unavailable
from bot.handlers import leaks, screens
from bot.handlers.chats import Chats
from bot.handlers.team import Team
from bot.keys.redact import redact
from bot.store import updates
from bot.store.database import Store
from bot.store.work import Work
from bot.telegram.api import Api
from bot.telegram.incoming import Incoming, Update, group_upgrade, read, words_of
from bot.views.message import texts_for

log = logging.getLogger(__name__)
_LONG_POLL = 25
# Answers a minute.
_TO_ONE_STRANGER = 5
_TO_ALL_STRANGERS = 30


class Poller:
    def __init__(self, store: Store, api: Api, team: Team, chats: Chats) -> None:
        self._store = store
        self._api = api
        self._team = team
        self._chats = chats
        self._name: str | None = None
        self._offset: int | None = None
        self._wait = 0  # The first request tells at once whether Telegram answers.
        self._minute = store.now()
        self._strangers: Counter[int] = Counter()
        self._errands: set[asyncio.Task[None]] = set()

    async def turn(self) -> None:
        try:
            if self._name is None:
                self._name = (await self._api.me()).username or ""
                self._in_passing(self._set_menus(*self._team.people, self._team.group))
            batch = await self._api.updates(self._offset, self._wait)
        except Deferred as deferred:
            await asyncio.sleep(min(deferred.retry_after or 1, _LONG_POLL))
            return
        except Rejected as refusal:
            raise Unavailable(str(refusal)) from None
        self._api.upgraded.update(filter(None, map(group_upgrade, batch)))
        await self._team.record_upgrade()
        read_batch = ((self._admit(update, self._name), update) for update in batch)
        if admitted := {incoming: update for incoming, update in read_batch if incoming}:
            await self._take(admitted)
        # Never kept longer than needed: after a quiet week the ids start again at random.
        self._offset = batch[-1]["update_id"] + 1 if batch else None
        self._wait = _LONG_POLL

    def _admit(self, update: Update, name: str) -> Incoming | None:
        try:
            incoming = read(update, name, self._clean)
        except Exception:  # It would come back with every request, and block all the others.
            log.exception("update unreadable", extra={"update": update["update_id"]})
            return None
        if incoming is None or self._team.member(incoming.user):
            return incoming
        # Anyone can write to a bot. Their words are not kept, and they cannot flood it.
        if (now := self._store.now()) - self._minute > timedelta(minutes=1):
            self._minute, self._strangers = now, Counter()
        told = self._strangers
        if told[incoming.user] >= _TO_ONE_STRANGER or told.total() >= _TO_ALL_STRANGERS:
            return None
        told[incoming.user] += 1
        return incoming.model_copy(update={"kind": "other", "text": "", "file": None})

    def _clean(self, text: str) -> str:
        return self._store.settings.without_secrets(redact(text))

    def _keep(self, work: Work, admitted: dict[Incoming, Update]) -> list[Incoming]:
        """Returns the new ones. A key is banned now, since what is stored no longer holds it."""
        contents = {one.update: one.model_dump_json() for one in admitted}
        numbers = updates.add_new(work.tx, contents, work.now)
        new = [one for one in admitted if one.update in numbers]
        for one in new:
            # Not a stranger's: a public key is enough to forge the start of its private key.
            if person := self._team.member(one.user):
                leaks.ban(work, person, leaks.found_in(words_of(admitted[one])))
        return new

    async def _take(self, admitted: dict[Incoming, Update]) -> None:
        for incoming in await self._store.run(self._keep, admitted):
            self._chats.receive(incoming)
            if incoming.press:  # Now, since its chat may be busy for longer than Telegram waits.
                self._in_passing(self._api.stop_spinner(incoming.press.id))
            elif incoming.text.startswith(("/start", "/help")) and incoming.chat > 0:
                self._in_passing(self._set_menus(incoming.chat))

    async def _set_menus(self, *chats: int | None) -> None:
        """Chat by chat, so that each is in its reader's language and a stranger sees none."""
        for chat in filter(None, chats):
            t = texts_for(self._store.settings, self._team.member(chat))
            with contextlib.suppress(Unavailable, Deferred, Rejected):  # /start sets it again.
                await self._api.set_menu(chat, screens.menu(t))

    def _in_passing(self, errand: Coroutine[None, None, None]) -> None:
        self._errands.add(task := asyncio.create_task(errand))
        task.add_done_callback(self._errands.discard)

    async def close(self) -> None:
        for errand in self._errands:
            errand.cancel()
        await asyncio.gather(*self._errands, return_exceptions=True)
