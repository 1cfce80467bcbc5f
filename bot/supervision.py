"""Keeping loops alive: a failure costs a retry with back-off and one alert, never the process."""

import asyncio
import logging
import time
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from typing import Literal

from bot.agents import notices
from bot.faults import Unavailable
from bot.rotation.effects import News
from bot.rotation.people import Role
from bot.store import marks
from bot.store.database import Store
from bot.store.work import Work
from bot.views.briefing import OUTAGE

log = logging.getLogger(__name__)
FIRST_PAUSE = 1.0
LONGEST_PAUSE = 60.0
FAILURES_BEFORE_ALERT = 3  # One dropped connection is no news.

Service = Literal["smtp", "imap", "telegram", "airtable", "web", "daemon"]


async def _nothing() -> None:
    return


@dataclass(eq=False)
class Loop:
    """`turn` does one bounded piece of work or of waiting. Returning is success."""

    name: str
    service: Service  # What people are told is down when it keeps failing.
    turn: Callable[[], Awaitable[object]]
    close: Callable[[], Awaitable[object]] = _nothing  # Has 3 s at shutdown.
    patience: float = 300  # A turn that lasts longer, in seconds, is stuck.
    last_success: float | None = None  # Unix time.
    turn_began: float | None = None  # Monotonic time; None between turns.
    failures: int = 0

    @property
    def stuck(self) -> bool:
        return self.turn_began is not None and time.monotonic() - self.turn_began > self.patience


class Supervisor:
    def __init__(self, store: Store, loops: Sequence[Loop]) -> None:
        self._store = store
        self._loops = loops
        self._down = set(store.read(lambda work: marks.starting_with(work.tx, OUTAGE)))

    async def run(self) -> None:
        for service in self._down - {loop.service for loop in self._loops}:
            await self._store.run(lambda work, name: marks.remove(work.tx, OUTAGE + name), service)
        await asyncio.gather(*map(self._keep, self._loops))

    async def _keep(self, loop: Loop) -> None:
        while True:
            loop.turn_began = time.monotonic()
            try:
                await loop.turn()
            except Exception as error:
                loop.turn_began = None
                await self._failed(loop, error)
            else:
                loop.last_success, loop.failures = time.time(), 0
                peers = (peer for peer in self._loops if peer.service == loop.service)
                if loop.service in self._down and not any(peer.failures for peer in peers):
                    await self._report(loop.service, None)

    async def _failed(self, loop: Loop, error: Exception) -> None:
        loop.failures += 1
        expected = isinstance(error, Unavailable)
        cause = str(error) if expected else type(error).__name__
        extra = {"loop": loop.name, "failures": loop.failures, "cause": cause}
        log.warning("loop failed", extra=extra, exc_info=not expected)
        if loop.failures >= FAILURES_BEFORE_ALERT and loop.service not in self._down:
            await self._report(loop.service, cause)
        await asyncio.sleep(min(FIRST_PAUSE * 2 ** min(loop.failures - 1, 10), LONGEST_PAUSE))

    async def _report(self, service: Service, cause: str | None) -> None:
        try:
            await self._store.run(_announce, service, cause)
        except Exception:  # The database itself may be what is down; the next turn tries again.
            log.exception("could not record an outage", extra={"service": service})
        else:
            (self._down.discard if cause is None else self._down.add)(service)


def _announce(work: Work, service: Service, cause: str | None) -> None:
    """`cause` is None when the service is back. The word goes by a channel that was not down."""
    earlier = marks.get(work.tx, OUTAGE + service)
    if (cause is None) == (earlier is None):
        return
    if cause is None:
        marks.remove(work.tx, OUTAGE + service)
        work.record("service_back", service=service)
        news = News("news.service_back", facts={"service": service, "since": earlier["since"]})
    else:
        cause = work.settings.without_secrets(cause)[:200]
        marks.put(work.tx, OUTAGE + service, {"since": work.now.isoformat()})
        work.record("service_down", service=service, cause=cause)
        news = News("news.service_down", facts={"service": service, "cause": cause})
    for person in notices.audience(work, Role.OPERATOR):
        if service == "telegram":
            told = notices.mail(work, person, news)
        else:
            told = notices.message(work, person, news)
        # Someone who has only the dead channel learns of the outage once it is over.
        if not told and (cause is None or service not in ("smtp", "telegram")):
            notices.tell(work, [person], news)
