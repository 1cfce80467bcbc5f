"""Chats run side by side, each in order, and every message ends in an answer or a clear failure."""

import asyncio
import logging
from collections import deque
from dataclasses import dataclass
from datetime import timedelta

from bot.agents import notices
from bot.config import Person
from bot.faults import Deferred, Rejected
from bot.handlers import keyboard
from bot.handlers.answers import Responder, keep
from bot.handlers.keyboard import Answer
from bot.handlers.team import Team
from bot.handlers.turn import Turn
from bot.rotation.effects import News
from bot.rotation.people import Role
from bot.store import updates
from bot.store.database import Store
from bot.store.work import Work
from bot.telegram.api import Api
from bot.telegram.incoming import Incoming
from bot.views.message import Message, texts_for

log = logging.getLogger(__name__)
_BELL = "telegram_chats"
_IDLE = 30
_GRACE = 2.0
_DEADLINE = 600  # For one message, so that a hung handler does not block its chat for good.
_STALE = timedelta(days=1)  # After a long stop or a restore, an old order is not carried out.
_MAX_RESTARTS = 10  # A message under which the daemon died so often may be what kills it.


@dataclass(slots=True)
class _Waiting:
    incoming: Incoming
    answer: Answer | None = None
    parked: bool = False


class Chats:
    def __init__(self, store: Store, api: Api, team: Team, responder: Responder) -> None:
        self._store = store
        self._api = api
        self._team = team
        self._responder = responder
        self._queues: dict[int, deque[_Waiting]] = {}
        self._workers: dict[int, asyncio.Task[None]] = {}
        store.write(self._recover)

    def _recover(self, work: Work) -> None:
        for row in updates.unfinished(work.tx):
            incoming = Incoming.model_validate_json(row.content)
            item = _Waiting(
                incoming, Answer.model_validate_json(row.answer) if row.answer else None
            )
            person = self._team.member(incoming.user)
            if item.answer is None and work.now - row.received_at > _STALE:
                late = texts_for(work.settings, person)("telegram.stale", at=row.received_at)
                item.answer = keep(work, incoming, Message(late))
            elif item.answer is None and incoming.chat not in self._queues:
                updates.count_restart(work.tx, incoming.update)
                if row.restarts + 1 >= _MAX_RESTARTS:
                    item.answer, item.parked = _park(work, incoming, person, "restarts"), True
            self._queues.setdefault(incoming.chat, deque()).append(item)

    def receive(self, incoming: Incoming) -> None:
        """It is stored already."""
        self._queues.setdefault(incoming.chat, deque()).append(_Waiting(incoming))
        self._start(incoming.chat)

    async def turn(self) -> None:
        """Raise what stopped a chat, so that it is taken up again after the usual back-off."""
        stopped = [chat for chat, worker in self._workers.items() if worker.done()]
        for fault in [self._workers.pop(chat).exception() for chat in stopped]:
            if fault:
                raise fault
        for chat in self._queues:
            self._start(chat)
        await self._store.wait_for(_BELL, _IDLE)
        if any(worker.done() for worker in self._workers.values()):
            await self.turn()

    def _start(self, chat: int) -> None:
        if chat not in self._workers:
            self._workers[chat] = asyncio.create_task(self._work(chat))

    async def _work(self, chat: int) -> None:
        queue = self._queues[chat]
        try:
            while queue:
                await self._serve(queue[0])
                queue.popleft()
            del self._queues[chat], self._workers[chat]
        finally:
            if queue:
                self._store.ring(_BELL)

    async def _serve(self, item: _Waiting) -> None:
        incoming, person = item.incoming, self._team.member(item.incoming.user)
        if item.answer is None:
            if person and self._team.serves_in(incoming.chat):
                await self._answer(item, Turn(self._store, self._api, person, incoming))
            else:
                item.answer = Answer(text=self._team.turn_away(incoming))
        assert item.answer
        answer, number = item.answer, await self._deliver(incoming.chat, item.answer)

        def finish(work: Work) -> None:
            updates.finish(work.tx, incoming.update, parked=item.parked)
            if number:
                t = texts_for(work.settings, person)
                keyboard.remember_card(work, t, answer, incoming.chat, number)

        await self._store.run(finish)

    async def _answer(self, item: _Waiting, turn: Turn) -> None:
        incoming = item.incoming
        turn.show_progress(quick=bool(incoming.press) or incoming.text.startswith("/"))
        try:
            async with asyncio.timeout(_DEADLINE):
                item.answer = await self._responder.answer(turn)
        except Exception as error:  # One message never holds up the others.
            log.exception("update crashed", extra={"update": incoming.update})
            item.answer = await self._store.run(_park, incoming, turn.person, type(error).__name__)
            item.parked = True
        finally:
            working = await turn.end_progress()
        if working and item.answer.replaces:
            await self._api.delete(incoming.chat, working)
        elif working:
            item.answer = item.answer.model_copy(update={"replaces": working})

    async def _deliver(self, chat: int, answer: Answer) -> int | None:
        while True:
            try:
                return await self._api.send(chat, answer)
            except Deferred as deferred:
                await asyncio.sleep(deferred.retry_after or 1)
            except Rejected as refusal:  # They blocked the bot as soon as they had written.
                log.warning("answer refused", extra={"chat": chat, "cause": str(refusal)})
                return None

    async def close(self) -> None:
        if workers := list(self._workers.values()):
            await asyncio.wait(workers, timeout=_GRACE)
        for worker in workers:
            worker.cancel()
        await asyncio.gather(*workers, self._responder.close(), return_exceptions=True)


def _park(work: Work, incoming: Incoming, person: Person | None, cause: str) -> Answer:
    facts = {"update": incoming.update, "person": person and person.name, "cause": cause}
    work.record("telegram.parked", **facts)
    others = [one for one in notices.audience(work, Role.OPERATOR) if one != person]
    notices.tell(work, others, News("telegram.crashed", facts=facts))
    failure = texts_for(work.settings, person)("telegram.failed", **facts)
    return keep(work, incoming, Message(failure))
