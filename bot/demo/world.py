"""The real daemon, among local servers, on a clock that can jump."""

import asyncio
import contextlib
import time
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Any
from zoneinfo import ZoneInfo

from bot.config import Settings
from bot.daemon import Daemon
from bot.demo.mail_servers import MailServers, mail_servers
from bot.demo.sftp import SftpServer
from bot.demo.telegram import TelegramStandIn
from bot.locales.texts import Texts, texts_in
from bot.rotation.model import Case, Language
from bot.scheduler import scan_owed
from bot.store import connections, outbox
from bot.store.database import Store

OPERATOR, APPROVER = 1, 2  # Their Telegram ids.
APPROVER_ADDRESS = "security@bank.example"
PATIENCE = 30  # Real seconds for any one thing to happen.
_ZONE = ZoneInfo("Europe/Paris")


class FastClock:
    """Runs in real time from next Monday's scan, plus whatever it has skipped."""

    def __init__(self) -> None:
        today = datetime.now(_ZONE).replace(hour=8, minute=0, second=0, microsecond=0)
        self.monday = today + timedelta(days=-today.weekday() % 7)
        self.skipped = timedelta()
        self._started = time.monotonic()

    def __call__(self) -> datetime:
        elapsed = timedelta(seconds=time.monotonic() - self._started)
        return (self.monday + self.skipped + elapsed).astimezone(UTC)


@dataclass
class World:
    folder: Path
    clock: FastClock
    store: Store
    texts: Texts
    mail: MailServers
    telegram: TelegramStandIn
    theirs: SftpServer  # The partners' server, with an account for each.
    ours: SftpServer

    def case(self, name: str) -> Case:
        return self.store.read(lambda work: work.case(connections.named(work.tx, name)))

    async def until(self, happened: Callable[[], object]) -> None:
        """Seconds pass quickly meanwhile, so that the daemon's short pauses cost nothing."""
        async with asyncio.timeout(PATIENCE):
            while not happened():
                self.clock.skipped += timedelta(seconds=0.2)
                self.store.ring("clock")
                await asyncio.sleep(0.02)

    async def quiet(self) -> None:
        await self.until(
            lambda: self.store.read(lambda work: not (scan_owed(work) or outbox.backlog(work.tx)))
        )

    async def next_day(self) -> None:
        await self.quiet()
        self.clock.skipped += timedelta(days=1)
        await self.quiet()

    @contextlib.asynccontextmanager
    async def running(self) -> AsyncIterator[None]:
        stop = asyncio.Event()
        # Wiring imports aiogram, which takes seconds, and the servers share this loop.
        daemon = asyncio.create_task((await asyncio.to_thread(Daemon, self.store)).run(stop))
        try:
            yield
        finally:
            stop.set()
            await daemon


@contextlib.asynccontextmanager
async def local_world(folder: Path, language: Language, **sections: Any) -> AsyncIterator[World]:
    t = texts_in(language, _ZONE)
    keys, log = folder / "server/{account}.authorized_keys", folder / "server/sshd.log"
    async with (
        mail_servers("mft@bank.example") as mail,
        TelegramStandIn(users=[OPERATOR, APPROVER]) as telegram,
        SftpServer(folder / "partners") as theirs,
        SftpServer(folder / "server/files", authorized_keys=keys, log_file=log) as ours,
    ):
        operator = {"email": "operator@bank.example", "telegram_id": OPERATOR}
        approver = {"email": APPROVER_ADDRESS, "telegram_id": APPROVER}
        values = {
            "language": language,
            "timezone": _ZONE,
            "organisation": t("demo.organisation"),
            "people": [
                {"name": t("demo.operator"), "roles": ["operator"], **operator},
                {"name": t("demo.approver"), "roles": ["approver", "security"], **approver},
            ],
            "mail": mail.settings,
            "telegram": {"token": telegram.token, "api_url": telegram.url, "pacing": False},
            "targets": {
                "jobs": {"kind": "key_file", "path": "jobs/{account}.key"},
                "server": {"kind": "authorized_keys", "path": str(keys), "log_file": str(log)},
            },
            "monitoring": {"log_level": "error"},
        }
        settings = Settings.model_validate(values | sections, context={"folder": folder})
        clock = FastClock()
        with contextlib.closing(Store(settings, clock)) as store:
            yield World(folder, clock, store, t, mail, telegram, theirs, ours)
