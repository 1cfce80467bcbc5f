"""Telegram's loops."""

from typing import TYPE_CHECKING

from bot.store.database import Store
from bot.supervision import Loop

if TYPE_CHECKING:
    from bot.agents.orchestrator.main import Orchestrator


def telegram_loops(store: Store, orchestrator: "Orchestrator | None") -> list[Loop]:
    return []
