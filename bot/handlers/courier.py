"""The outbox's lane for messages to the team."""

import asyncio
import contextlib

from bot.agents import notices
from bot.config import Person
from bot.delivery.lane import Job
from bot.faults import Rejected
from bot.handlers import keyboard
from bot.rotation.effects import News, TeamMessage
from bot.rotation.people import Role
from bot.store import cards, marks
from bot.store.database import Store
from bot.store.work import Work
from bot.telegram.api import Api
from bot.views.message import texts_for
from bot.views.notices import render

_UNREACHABLE = "telegram_unreachable:"


class MessageCourier:
    def __init__(self, api: Api) -> None:
        self._api = api
        self._editing = asyncio.Lock()  # The group's cards are everyone's.

    async def __call__(self, job: Job) -> None:
        store, effect = job.store, job.owed.effect
        assert isinstance(effect, TeamMessage)
        if (person := store.settings.person(effect.person)) is None:
            return
        if (chat := person.telegram_id) is None:  # The settings changed while it waited.
            await job.finish(lambda work: _by_mail(work, person, effect))
            return
        # Each decision is announced, so its cards are never long out of date.
        await self._settle_cards(store, chat)
        message = await store.look(render, effect.topic, person, by_mail=False)
        if message is None:
            return
        answer = await store.run(keyboard.prepare, message)
        try:
            number = await self._api.send(chat, answer)
        except Rejected as refusal:
            cause = str(refusal)
            await job.finish(lambda work: _undelivered(work, person, effect, cause))
            return

        def delivered(work: Work) -> None:
            keyboard.remember_card(work, texts_for(work.settings, person), answer, chat, number)
            marks.remove(work.tx, _UNREACHABLE + person.name)

        await job.finish(delivered)

    async def _settle_cards(self, store: Store, chat: int) -> None:
        async with self._editing:
            for card, message in await store.look(keyboard.settled, chat):
                answer = await store.run(keyboard.prepare, message, card.message)
                with contextlib.suppress(Rejected):
                    await self._api.send(card.chat, answer, silent=True)
                await store.run(lambda work, c: cards.remove(work.tx, c.chat, c.message), card)


def _by_mail(work: Work, person: Person, effect: TeamMessage) -> None:
    if not effect.mailed:
        notices.mail(work, person, effect.topic)


def _undelivered(work: Work, person: Person, effect: TeamMessage, cause: str) -> None:
    """The message goes by mail, and the trouble is told once, until Telegram reaches them again."""
    _by_mail(work, person, effect)
    if marks.get(work.tx, _UNREACHABLE + person.name):
        return
    marks.put(work.tx, _UNREACHABLE + person.name, True)
    facts = {"person": person.name, "cause": cause, "by_mail": bool(person.email)}
    work.record("telegram.undelivered", **facts)
    news = News("telegram.unreachable", facts=facts)
    if not notices.mail(work, person, news):
        others = [p for p in notices.audience(work, Role.OPERATOR) if p != person]
        notices.tell(work, others, news)
