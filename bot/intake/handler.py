"""Handling stored mail, in the order in which it came. One that crashes is parked."""

import logging
import time
from collections import deque
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from bot.agents import notices
from bot.faults import Refusal
from bot.intake import partners, rations, verdicts
from bot.intake.arrivals import BELL, Arrivals
from bot.mail.reader import LARGE, Outcome
from bot.rotation.effects import News
from bot.rotation.replies import Reading
from bot.store import inbox
from bot.store.database import Store
from bot.store.inbox import Received
from bot.store.work import Work

log = logging.getLogger(__name__)
_BATCH = 50
_SLICE = 0.02  # Seconds in one transaction, after which the chat may have the store.
ReadReply = Callable[[int, str], Awaitable[Reading | None]]


@dataclass(slots=True)
class _Item:
    row: Received
    outcome: Outcome
    unread: bool  # The model is still to be asked, if the mail turns out to be a reply.
    reading: Reading | None = None


class Handler:
    def __init__(self, store: Store, arrivals: Arrivals, read_reply: ReadReply | None) -> None:
        self._store = store
        self._arrivals = arrivals
        self._read_reply = read_reply
        self._items: deque[_Item] = deque()

    async def turn(self, idle: float = 30) -> bool:
        """Handle some mail, and say so; or, with none waiting, wait for `idle` seconds."""
        # If a transaction fails, the batch is dropped, and read again from the store.
        items, self._items = self._items or await self._next_items(), deque()
        if not items:
            await self._store.wait_for(BELL, idle)
            return False
        if question := await self._store.run(_handle_some, items):
            await self._ask_the_model(items[0], *question)
        self._items = items
        return True

    async def _next_items(self) -> deque[_Item]:
        items: deque[_Item] = deque()
        for row in await self._store.look(lambda work: inbox.waiting(work.tx, _BATCH)):
            outcome = await self._arrivals.reading_of(row)
            items.append(_Item(row, outcome, unread=self._read_reply is not None))
            if not isinstance(outcome, Refusal) and len(outcome.text) > LARGE:
                break
        return items

    async def _ask_the_model(self, item: _Item, connection: int, text: str) -> None:
        assert self._read_reply
        item.unread = False
        try:
            item.reading = await self._read_reply(connection, text)
        except Exception:  # A person reads it instead.
            log.exception("the reading of a reply crashed", extra={"mail": item.row.id})


def _handle_some(work: Work, items: deque[_Item]) -> tuple[int, str] | None:
    """Takes from `items`. Stops at a reply that the model must read first, and returns its text."""
    began = time.monotonic()
    while items and time.monotonic() - began < _SLICE:
        item = items[0]
        try:
            with work.tx.begin_nested():
                if question := _handle(work, item):
                    return question
        except Exception as error:
            log.exception("mail parked", extra={"mail": item.row.id})
            _park(work, item.row, error)
        items.popleft()
    return None


def _handle(work: Work, item: _Item) -> tuple[int, str] | None:
    if isinstance(item.outcome, Refusal):
        raise item.outcome
    verdict = verdicts.judge(work, item.row, item.outcome)
    to_read = item.unread and verdict.is_reply
    if to_read and (question := partners.words_to_read(work, verdict.mail, verdict.tie)):
        return question
    verdicts.follow(work, verdict, item.reading)
    return None


def _park(work: Work, row: Received, error: Exception) -> None:
    inbox.settle(work.tx, row.id, inbox.PARKED)
    facts = {"place": row.place, "error": type(error).__name__}
    work.record("intake.set_aside", **facts)
    if rations.draw(work, "faults"):
        notices.tell_operators(work, News("intake.parked", facts=facts))
