"""How the outside watches the daemon, and its daily housekeeping."""

import asyncio
from collections.abc import Sequence
from functools import partial

from bot.agents import upkeep
from bot.store.database import Store
from bot.supervision import Loop
from bot.web.watchdog import Watchdog

_UPKEEP_SECONDS = 60


def watch_loops(store: Store, watched: Sequence[Loop]) -> list[Loop]:
    settings = store.settings
    loops = [*watched, Loop("upkeep", "daemon", partial(_keep_house, store))]
    if settings.web:
        from bot.web.server import Server

        server = Server(store, settings.web, loops)
        loops.append(Loop("web", "web", server.turn, server.close))
    if settings.monitoring.heartbeat_url:
        from bot.web.heartbeat import Heartbeat

        heartbeat = Heartbeat(settings.monitoring.heartbeat_url, settings.network, loops)
        loops.append(Loop("heartbeat", "daemon", heartbeat.turn))
    watchdog = Watchdog(loops)
    return [*loops[len(watched) :], Loop("watchdog", "daemon", watchdog.turn, watchdog.close)]


async def _keep_house(store: Store) -> None:
    if await store.look(upkeep.owed):
        await store.run(upkeep.daily)
    await asyncio.sleep(_UPKEEP_SECONDS)
