"""Working through one lane of the outbox."""

import asyncio
import logging
from collections.abc import Awaitable, Callable
from dataclasses import dataclass
from datetime import timedelta

from bot.agents import notices
from bot.agents.advance import advance
from bot.faults import Deferred, Unavailable
from bot.rotation import effects
from bot.store import outbox
from bot.store.database import Store
from bot.store.outbox import Owed
from bot.store.work import Work
from bot.supervision import Loop, Service

log = logging.getLogger(__name__)
_FIRST_DELAY = 30
_LONGEST_DELAY = 3600
_ATTEMPTS_BEFORE_ALERT = 6
_IDLE = 30
_GRACE = 2.5


@dataclass
class Job:
    """One claimed row. A courier that returns without `finish` has found it moot."""

    store: Store
    owed: Owed
    finished: bool = False

    async def finish(self, record: Callable[[Work], object] = lambda work: None) -> None:
        """The row leaves the outbox in the transaction that records what came of it."""

        def commit(work: Work) -> None:
            outbox.finish(work.tx, self.owed)
            record(work)
            if self.owed.connection_id:
                advance(work, self.owed.connection_id)

        await self.store.run(commit)
        self.finished = True


Courier = Callable[[Job], Awaitable[None]]


class Lane:
    def __init__(self, store: Store, name: effects.Lane, courier: Courier, width: int = 1) -> None:
        self.name = name
        self._store = store
        self._courier = courier
        self._width = width
        self._running: dict[asyncio.Task[None], int] = {}
        self._in_doubt = True  # Claims may be left over, from a crash or a failed commit.

    def as_loop(self, service: Service = "daemon") -> Loop:
        return Loop(f"outbox_{self.name}", service, self.turn, self.close, patience=900)

    async def turn(self, idle: float = _IDLE) -> bool:
        """Wait until a row is over, and say so; or, with nothing to do, for `idle` seconds."""
        if self._in_doubt:
            running = list(self._running.values())
            await self._store.run(lambda work: outbox.recover(work.tx, self.name, running))
        self._in_doubt = True
        worked = await self._work(idle)
        self._in_doubt = False
        return worked

    async def _work(self, idle: float) -> bool:
        while not (over := [task for task in self._running if task.done()]):
            await self._fill()
            if not self._running:
                await self._store.wait_for(self.name, idle)
                return False
            await self._store.wait_for(self.name, _IDLE)
        faults = [task.exception() for task in over]
        for task in over:
            del self._running[task]
        for fault in filter(None, faults):
            raise fault
        return True

    async def _fill(self) -> None:
        while len(self._running) < self._width:
            owed = await self._store.run(lambda work: outbox.claim(work.tx, self.name, work.now))
            if owed is None:
                return
            task = asyncio.create_task(self._deliver(Job(self._store, owed)))
            task.add_done_callback(lambda _: self._store.ring(self.name))
            self._running[task] = owed.id

    async def _deliver(self, job: Job) -> None:
        try:
            await self._courier(job)
            if not job.finished:
                await job.finish()
            log.debug("over", extra={"effect": job.owed.effect.kind, "row": job.owed.id})
        except Unavailable:
            await self._store.run(lambda work: outbox.release(work.tx, job.owed))
            raise
        except Exception as error:  # One row never holds up the others.
            if not isinstance(error, Deferred):
                log.exception("delivery crashed", extra={"effect": job.owed.effect.kind})
            await self._store.run(_postpone, job.owed, error)

    async def close(self) -> None:
        """What is nearly done may finish, so that it is not sent again at the next start."""
        if self._running:
            await asyncio.wait(self._running, timeout=_GRACE)
        for task in self._running:
            task.cancel()
        await asyncio.gather(*self._running, return_exceptions=True)


def _postpone(work: Work, owed: Owed, error: Exception) -> None:
    crashed = not isinstance(error, Deferred)
    asked = error.retry_after if isinstance(error, Deferred) else None
    delay = asked or min(_FIRST_DELAY * 2 ** min(owed.attempts, 10), _LONGEST_DELAY)
    cause = type(error).__name__ if crashed else work.settings.without_secrets(str(error))[:200]
    outbox.postpone(work.tx, owed, work.now + timedelta(seconds=delay), cause, interrupted=crashed)
    if crashed and owed.error == cause:
        return
    if crashed or (owed.attempts + 1 == _ATTEMPTS_BEFORE_ALERT and not asked):
        facts = {"effect": owed.effect.kind, "cause": cause}
        work.record("delivery_stuck", **facts)
        topic = getattr(owed.effect, "topic", None)
        if not (isinstance(topic, effects.News) and topic.code == "news.delivery_stuck"):
            news = effects.News("news.delivery_stuck", owed.connection_id, facts)
            notices.tell_operators(work, news)
