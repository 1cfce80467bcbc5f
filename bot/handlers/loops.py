"""Telegram's loops: fetching updates, answering them, and sending what the outbox owes."""

import asyncio
from typing import TYPE_CHECKING

from bot.delivery.lane import Lane
from bot.handlers.answers import Responder
from bot.handlers.chats import Chats
from bot.handlers.courier import MessageCourier
from bot.handlers.poller import Poller
from bot.handlers.team import Team
from bot.store.database import Store
from bot.supervision import Loop
from bot.telegram.api import Api

if TYPE_CHECKING:
    from bot.agents.orchestrator.main import Orchestrator


def telegram_loops(store: Store, orchestrator: Orchestrator | None) -> list[Loop]:
    assert store.settings.telegram
    api = Api(store.settings.telegram, store.settings.network)
    team = Team(store, api)
    chats = Chats(store, api, team, Responder(store, orchestrator))
    poller = Poller(store, api, team, chats)
    lane = Lane(store, "telegram", MessageCourier(api), width=4)

    async def close() -> None:
        try:
            await asyncio.gather(poller.close(), chats.close(), lane.close())
        finally:
            await api.aclose()  # Last, since all three use it.

    return [
        Loop("telegram_poll", "telegram", poller.turn, close),
        Loop("telegram_chats", "telegram", chats.turn),
        Loop("outbox_telegram", "telegram", lane.turn, patience=900),
    ]
