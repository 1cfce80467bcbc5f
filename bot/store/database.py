"""The store: plain functions run in one transaction each, on one thread."""

import asyncio
import contextlib
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from datetime import UTC, datetime
from typing import Concatenate

from sqlalchemy import Engine

from bot.config import Settings
from bot.store import master_key
from bot.store.engine import open_engine
from bot.store.upgrade import upgrade
from bot.store.work import Work

Clock = Callable[[], datetime]


class Store:
    def __init__(self, settings: Settings, clock: Clock = lambda: datetime.now(UTC)) -> None:
        self.settings = settings
        self._clock = clock
        self._thread = ThreadPoolExecutor(1, "store")
        self._readers = ThreadPoolExecutor(2, "look")  # Each more would keep a cache of its own.
        self._bells: defaultdict[str, asyncio.Event] = defaultdict(asyncio.Event)
        settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
        self.engine = open_engine(settings)
        self._reader = self.engine.execution_options(readonly=True)
        upgrade(self.engine, copies=settings.data_dir)
        with self._reader.begin() as tx:
            vault = master_key.open_vault(tx, settings)
        if vault is None:
            with self.engine.begin() as tx:
                vault = master_key.create_vault(tx, settings)
        self.vault = vault

    def now(self) -> datetime:
        return self._clock().astimezone(self.settings.timezone)

    def write[**P, T](
        self, fn: Callable[Concatenate[Work, P], T], *args: P.args, **kw: P.kwargs
    ) -> T:
        """`run` without a loop, for the CLI."""

        def checked(work: Work) -> T:
            master_key.confirm(work.tx, self.vault)  # It may have been rotated since we opened it.
            return fn(work, *args, **kw)

        return self._transact(self.engine, checked)[0]

    def read[**P, T](
        self, fn: Callable[Concatenate[Work, P], T], *args: P.args, **kw: P.kwargs
    ) -> T:
        """A consistent snapshot that holds up no writer. Safe on any thread."""
        return self._transact(self._reader, lambda work: fn(work, *args, **kw))[0]

    async def run[**P, T](
        self, fn: Callable[Concatenate[Work, P], T], *args: P.args, **kw: P.kwargs
    ) -> T:
        """Commit all that `fn` did, or nothing if it raises; then wake the loops concerned."""
        result, bells = await asyncio.get_running_loop().run_in_executor(
            self._thread, self._transact, self.engine, lambda work: fn(work, *args, **kw)
        )
        for bell in bells:
            self.ring(bell)
        return result

    async def look[**P, T](
        self, fn: Callable[Concatenate[Work, P], T], *args: P.args, **kw: P.kwargs
    ) -> T:
        """`read` for the daemon."""
        loop = asyncio.get_running_loop()
        return await loop.run_in_executor(self._readers, lambda: self.read(fn, *args, **kw))

    def _transact[T](self, engine: Engine, fn: Callable[[Work], T]) -> tuple[T, set[str]]:
        with engine.begin() as tx:
            work = Work(tx, self.settings, self.vault, self.now())
            return fn(work), work.bells

    def ring(self, bell: str) -> None:
        self._bells[bell].set()

    async def wait_for(self, bell: str, seconds: float) -> None:
        """Return when the bell rings, or has rung since the last call. One listener a bell."""
        with contextlib.suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                await self._bells[bell].wait()
        self._bells[bell].clear()

    def close(self) -> None:
        self._thread.shutdown(cancel_futures=True)
        self._readers.shutdown(cancel_futures=True)
        self.engine.dispose()
