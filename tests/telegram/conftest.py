import asyncio
import contextlib

import pytest

from bot import supervision
from bot.demo.telegram import TelegramStandIn
from bot.handlers.loops import telegram_loops
from bot.store import outbox, updates
from bot.supervision import Supervisor

OPERATOR, APPROVER, SECURITY, STRANGER, GROUP = 1, 2, 3, 99, -500


class Office:
    """The desk, with the real Telegram loops against the stand-in in place of its own lane."""

    def __init__(self, make_desk, telegram):
        self.telegram = telegram
        section = {"token": telegram.token, "api_url": telegram.url, "pacing": False}
        self.desk = make_desk(telegram=section | {"group_id": GROUP})
        self.desk.settle = self.settle
        self._running = None

    async def start(self, orchestrator=None, **sections):
        """A new process on the same data. `orchestrator` is one, or a class to give the store."""
        await self.stop()
        self.desk.restart(**sections)
        made = isinstance(orchestrator, type) and orchestrator(self.desk.store)
        self.orchestrator = made or orchestrator
        self.loops = telegram_loops(self.desk.store, self.orchestrator)
        self._running = asyncio.create_task(Supervisor(self.desk.store, self.loops).run())

    async def stop(self):
        if running := self._running:
            self._running = None
            running.cancel()
            with contextlib.suppress(asyncio.CancelledError):
                await running
            await asyncio.gather(*(loop.close() for loop in self.loops))

    async def settle(self, telegram=True):
        """Deliver all that is due, and let every update be answered."""
        desk = self.desk

        def state(work):
            """In one snapshot: a message may turn into a mail at any moment."""
            owed = [one for one in outbox.pending(work.tx) if one.effect.lane == "telegram"]
            return outbox.due_lanes(work.tx, work.now), owed or updates.unfinished(work.tx)

        async with asyncio.timeout(20):
            while True:
                due, busy = desk.store.read(state)
                if others := [lane for lane in due if lane != "telegram"]:
                    await desk.lanes[others[0]].turn(idle=0)
                elif telegram and (busy or self.telegram.unconfirmed):
                    desk.store.ring("telegram")
                    await asyncio.sleep(0.005)
                else:
                    return

    async def ask(self, text, user=OPERATOR, chat=None):
        return await self.answer_to(lambda: self.telegram.say(user, text, chat=chat), chat or user)

    async def press(self, sent, label, user=None):
        press = self.telegram.press
        return await self.answer_to(lambda: press(user or sent.chat, sent, label), sent.chat)

    async def answer_to(self, do, chat=OPERATOR):
        await self.settle()
        self.telegram.unread[chat].clear()
        do()
        await self.settle()
        return await self.telegram.next_message(chat)


@pytest.fixture
async def telegram():
    async with TelegramStandIn([OPERATOR, APPROVER, SECURITY], [GROUP]) as stand_in:
        yield stand_in


@pytest.fixture
async def office(make_desk, telegram, monkeypatch):
    monkeypatch.setattr(supervision, "FIRST_PAUSE", 0.01)
    office = Office(make_desk, telegram)
    await office.start()
    yield office
    await office.stop()
