"""The one orchestrator behind chat, mail and the daily scan."""

from collections.abc import Awaitable, Callable
from datetime import timedelta

from bot.agents import notices
from bot.agents.orchestrator import reader, remark
from bot.agents.orchestrator.chat import Conversation
from bot.agents.orchestrator.exchange import OUTAGES, Exchange, LeftToAPerson, Runner
from bot.config import Person
from bot.rotation.effects import News
from bot.rotation.replies import Reading
from bot.store import marks, runs
from bot.store.database import Store
from bot.store.runs import Run
from bot.store.work import Work
from bot.views.message import Message

_WARNED = "claude_warned_on"
_REST = timedelta(minutes=2)


class Orchestrator:
    """No method raises for a model's fault: each has an answer that leaves it to a person."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self._runner = Runner(store)
        self._conversation = Conversation(self._runner)
        self._resting_until = store.now()

    async def chat(self, person: Person, chat: int, text: str, *, key: str) -> Message:
        """The whole answer, with what changed listed from the journal.

        `key` names the incoming message, so that a replay after a crash acts once.
        """
        return await self._conversation.answer(person, chat, text, key)

    async def read_reply(self, connection: int, text: str) -> Reading | None:
        """None where a person must read it."""
        if not text.strip() or len(text) > reader.MAX_TEXT:
            return None
        given = await self._runner.look(lambda work: reader.given_for(work, connection, text))
        if given is None:
            return None
        threshold = self._runner.settings.confidence
        exchange = Exchange(self._runner, reader.REPLY, given, "mail")
        return await self._unattended(exchange, lambda: reader.read(exchange, given, threshold))

    async def remark(self, since: int) -> str:
        """A few words on what is unusual in the journal after that entry; "" on a quiet day."""
        given = await self._runner.look(lambda work: remark.given_for(work, since))
        if given is None:
            return ""
        exchange = Exchange(self._runner, remark.REMARK, given, "scan")
        return await self._unattended(exchange, lambda: remark.word(exchange)) or ""

    async def _unattended[T](self, exchange: Exchange, run: Callable[[], Awaitable[T]]) -> T | None:
        # A full mailbox must not wait out the deadline once for each mail.
        if self.store.now() < self._resting_until:
            return None
        try:
            return await run()
        except LeftToAPerson:
            if exchange.run.outcome == "too_slow":
                self._resting_until = self.store.now() + _REST
            return None
        finally:
            await self.store.run(_log, exchange.run)

    async def close(self) -> None:
        await self._runner.claude.close()


def _log(work: Work, run: Run) -> None:
    """Nobody is watching this run, so an outage is announced: once a day."""
    runs.add_all(work.tx, [run])
    if run.outcome in OUTAGES and marks.get(work.tx, _WARNED) != work.today.isoformat():
        marks.put(work.tx, _WARNED, work.today.isoformat())
        facts = {"outcome": run.outcome, "detail": run.detail}
        notices.tell_operators(work, News("claude.paused", facts=facts))
