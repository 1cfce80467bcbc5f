"""Keeping the team's Airtable table in step: when to read it, and when to write."""

import asyncio
import logging
from datetime import UTC, datetime, timedelta
from itertools import islice

from bot.faults import Unavailable
from bot.store import journal
from bot.store.database import Store
from bot.sync import merge
from bot.sync.exchange import Exchange
from bot.tables.airtable import PAGE, PENALTY_SECONDS, Base, Down

log = logging.getLogger(__name__)
FRESH = timedelta(minutes=1)
REFRESH_SECONDS = 45
GATHERING_SECONDS = 2.0  # A scan's changes come one by one; this lets them share their calls.
_LONGEST_WAIT = 30.0
_NEVER = datetime.min.replace(tzinfo=UTC)


class Sync:
    def __init__(self, store: Store, base: Base | None = None) -> None:
        assert store.settings.airtable
        self._store = store
        self._base = base or Base(store.settings)
        self._exchange = Exchange(store, self._base)
        self.interval = timedelta(minutes=store.settings.airtable.poll_minutes)
        self._lock = asyncio.Lock()
        self._since = store.read(lambda work: journal.head(work.tx).seq)
        self._behind: set[int] = set()
        self._due = _NEVER  # The next poll or, after a failure, the next attempt.
        self._read_at = _NEVER  # Or tried to.
        self._failures = 0
        self._failure = ""

    async def turn(self) -> None:
        wait = min((self._due - self._now()).total_seconds(), _LONGEST_WAIT)
        if wait > 0 and (self._failures or not self._behind):
            await self._store.wait_for("journal", wait)
            await asyncio.sleep(min(GATHERING_SECONDS, wait))
        await self.tick()

    async def tick(self) -> None:
        async with self._lock:
            stir = await self._store.look(merge.stir, self._since)
            self._since = stir.head
            if stir.asked:
                self._exchange.forget_columns()
            if stir.asked or self._now() >= self._due:
                await self._attempt(None)
            elif self._failures:
                raise Unavailable(self._failure)  # Still down, and no call is spent on it.
            elif (stir.whole or stir.connections) and await self._exchange.has_spare():
                self._behind |= stir.connections
                whole = stir.whole or self._exchange.pages == 1
                await self._attempt(None if whole else set(islice(self._behind, PAGE)))
            elif self._behind:
                await self._attempt(set(islice(self._behind, PAGE)))

    async def refresh(self) -> None:
        """Read the table unless that was just done. Bounded, and never raises: rotations go on."""
        if self._now() - FRESH < self._read_at:
            return
        try:
            async with asyncio.timeout(REFRESH_SECONDS), self._lock:
                if self._now() - FRESH >= self._read_at:
                    await self._exchange.run(write=False)
        except Exception as error:
            expected = isinstance(error, Unavailable | TimeoutError)
            log.warning("table not re-read", extra={"cause": str(error)}, exc_info=not expected)
            self._failed(error)
        self._read_at = self._now()

    async def close(self) -> None:
        self._base.close()

    def _now(self) -> datetime:
        return self._store.now().astimezone(UTC)

    async def _attempt(self, only: set[int] | None) -> None:
        try:
            behind = await self._exchange.run(only)
        except Exception as error:
            self._failed(error)
            raise
        self._failures = 0
        if only is None:
            self._behind, self._read_at = behind, self._now()
            self._due = self._read_at + self.interval
            if behind and self._exchange.pages > 1:  # Nothing was written yet.
                await self._attempt(set(islice(behind, PAGE)))
        else:
            self._behind = (self._behind - only) | behind

    def _failed(self, error: Exception) -> None:
        """The next attempt reads everything, since a write may have arrived unanswered."""
        self._failures += 1
        self._failure = str(error) if isinstance(error, Down) else type(error).__name__
        reason = error.reason if isinstance(error, Down) else None
        pause = min(2.0 ** min(self._failures, 30), self.interval.total_seconds())
        if reason == "too_fast":
            pause = max(pause, PENALTY_SECONDS)
        elif reason == "forbidden":  # Also the answer for a table that was deleted.
            self._exchange.forget_columns()
        self._read_at = self._now()
        self._due = self._read_at + timedelta(seconds=pause)
