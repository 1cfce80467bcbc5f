"""Wiring. Only what the settings use is imported, and before the loop runs: it takes seconds."""

import asyncio
import logging
import os
import signal
import threading
from typing import TYPE_CHECKING

from bot.delivery.briefing import BriefingCourier
from bot.delivery.keys import make_key
from bot.delivery.lane import Lane
from bot.delivery.logins import LoginCourier
from bot.delivery.mail import MailCourier
from bot.delivery.targets import TargetCourier
from bot.intake.loops import mailbox_loops
from bot.mail.smtp import Mailer
from bot.scheduler import Scheduler
from bot.store.database import Store
from bot.supervision import Loop, Supervisor
from bot.web.loops import watch_loops

if TYPE_CHECKING:
    from bot.agents.orchestrator.main import Orchestrator

log = logging.getLogger(__name__)
_CLOSING_SECONDS = 3
_EXIT_SECONDS = 4


class Daemon:
    def __init__(self, store: Store) -> None:
        self.store = store
        self._orchestrator = _orchestrator(store)
        self.loops = _wire(store, self._orchestrator)
        self._supervisor = Supervisor(store, self.loops)

    async def run(self, stop: asyncio.Event) -> None:
        async with asyncio.TaskGroup() as tasks:
            running = tasks.create_task(self._supervisor.run())
            log.info("ready", extra={"loops": [loop.name for loop in self.loops]})
            await stop.wait()
            running.cancel()
        closing = (asyncio.wait_for(loop.close(), _CLOSING_SECONDS) for loop in self.loops)
        await asyncio.gather(*closing, return_exceptions=True)
        if self._orchestrator:
            await self._orchestrator.close()
        log.info("stopped")

    async def run_until_signalled(self) -> None:
        stop = asyncio.Event()

        def stopping() -> None:
            stop.set()
            # A thread that makes a key or resolves a name cannot be cancelled. Leaving it is safe,
            # since every change is one transaction.
            deadline = threading.Timer(_EXIT_SECONDS, os._exit, [0])
            deadline.daemon = True
            deadline.start()

        for number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(number, stopping)
        await self.run(stop)


def _orchestrator(store: Store) -> Orchestrator | None:
    if store.settings.claude is None:
        return None
    from bot.agents.orchestrator.main import Orchestrator

    return Orchestrator(store)


def _wire(store: Store, orchestrator: Orchestrator | None) -> list[Loop]:
    settings = store.settings
    loops: list[Loop] = []
    refresh_table = None
    if settings.airtable:
        from bot.sync.loop import Sync

        sync = Sync(store)
        refresh_table = sync.refresh
        loops.append(Loop("airtable", "airtable", sync.turn, sync.close))
    if settings.telegram:
        from bot.handlers.loops import telegram_loops

        loops += telegram_loops(store, orchestrator)
    briefing = BriefingCourier(orchestrator.remark if orchestrator else None)
    loops += [
        Loop("scheduler", "daemon", Scheduler(store, refresh_table).turn),
        *mailbox_loops(store, orchestrator),
        Lane(store, "mail", MailCourier(Mailer(settings), refresh_table)).as_loop("smtp"),
        Lane(store, "keys", make_key).as_loop(),
        Lane(store, "logins", LoginCourier(), width=4).as_loop(),
        Lane(store, "targets", TargetCourier()).as_loop(),
        Lane(store, "briefing", briefing).as_loop(),
    ]
    return loops + watch_loops(store, loops)
