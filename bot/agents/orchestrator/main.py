"""The one orchestrator behind chat, mail and the daily scan."""

from dataclasses import dataclass

from bot.config import Person
from bot.rotation.replies import Reading
from bot.store.database import Store
from bot.views.message import Message


@dataclass
class Orchestrator:
    """No method raises for a model's fault: each has an answer that leaves it to a person."""

    store: Store

    async def chat(self, person: Person, chat: int, text: str, *, key: str) -> Message:
        """The whole answer, with what changed listed from the journal.

        `key` names the incoming message, so that a replay after a crash acts once.
        """
        raise NotImplementedError

    async def read_reply(self, connection: int, text: str) -> Reading | None:
        """None where a person must read it."""
        return None

    async def remark(self, since: int) -> str:
        """A few words on what is unusual in the journal after that entry; "" on a quiet day."""
        return ""

    async def close(self) -> None:
        return
