"""The people's side of the Telegram stand-in: what they type, press and see."""

import asyncio
import itertools
import time
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

Json = dict[str, Any]
BOT: Json = {"id": 7000000001, "is_bot": True, "first_name": "Relève", "username": "releve_bot"}


def chat_json(chat: int) -> Json:
    return {"id": chat, "type": "private" if chat > 0 else "group"}


def _user_json(user: int) -> Json:
    return {"id": user, "is_bot": False, "first_name": f"User {user}"}


@dataclass(frozen=True, slots=True)
class Sent:
    """One of the bot's messages, as it stood when it was sent or edited."""

    chat: int
    id: int
    text: str
    buttons: tuple[tuple[str, str], ...] = ()  # Label and callback data.
    document: tuple[str, bytes] | None = None
    edited: bool = False
    silent: bool = False

    @property
    def labels(self) -> list[str]:
        return [label for label, _ in self.buttons]

    def as_json(self) -> Json:
        where = {"message_id": self.id, "date": int(time.time()), "chat": chat_json(self.chat)}
        keys = [[{"text": label, "callback_data": data}] for label, data in self.buttons]
        markup = {"reply_markup": {"inline_keyboard": keys}} if keys else {}
        return where | {"from": BOT, "text": self.text} | markup


class Phones:
    """A private chat's id is its user's; a group's is negative."""

    def __init__(self, chats: set[int]) -> None:
        self.chats = chats
        self.blocked: set[int] = set()  # Add a user to have them block the bot.
        self.upgraded: dict[int, int] = {}
        self.unconfirmed: deque[Json] = deque()
        self.screens: defaultdict[int, dict[int, Sent]] = defaultdict(dict)  # As they stand now.
        self.unread: defaultdict[int, list[Sent]] = defaultdict(list)
        self.files: dict[str, bytes] = {}
        self.spinning: dict[str, float] = {}
        self.toasts: dict[str, str] = {}  # The bot's answer to each press.
        self.update_ids = itertools.count(500_000)
        self.next_id = itertools.count(1).__next__
        self._change = asyncio.Event()

    def changed(self) -> None:
        self._change.set()
        self._change = asyncio.Event()

    async def until[T](self, found: Callable[[], T | None], seconds: float = 10) -> T:
        """Wait for a true value, looking again after each call that the bot makes."""
        async with asyncio.timeout(seconds):
            while not (value := found()):
                await self._change.wait()
        return value

    async def next_message(self, chat: int, containing: str = "", seconds: float = 10) -> Sent:
        """The oldest unread message or edit with those words. Silent ones are only on `screens`."""
        unread = self.unread[chat]
        try:
            sent = await self.until(
                lambda: next((one for one in unread if containing in one.text), None), seconds
            )
        except TimeoutError:
            seen = [one.text for one in unread]
            raise TimeoutError(f"chat {chat} got nothing with {containing!r}: {seen}") from None
        unread.remove(sent)
        return sent

    def push(self, kind: str, content: Json) -> None:
        self.unconfirmed.append({"update_id": next(self.update_ids), kind: content})
        self.changed()

    def post(self, user: int, chat: int | None, content: Json) -> None:
        self.chats.add(chat := chat or user)
        self.blocked.discard(chat)
        where = {"message_id": self.next_id(), "date": int(time.time()), "chat": chat_json(chat)}
        self.push("message", where | {"from": _user_json(user)} | content)

    def say(self, user: int, text: str, *, chat: int | None = None, to: Sent | None = None) -> None:
        self.post(user, chat, {"text": text} | ({"reply_to_message": to.as_json()} if to else {}))

    def send_voice(
        self,
        user: int,
        content: bytes,
        *,
        chat: int | None = None,
        duration: int = 3,
        kind: Literal["voice", "audio", "video_note"] = "voice",
    ) -> None:
        shape = {"length": 240} if kind == "video_note" else {}
        self.post(user, chat, {kind: self._file(content) | {"duration": duration} | shape})

    def send_document(
        self, user: int, name: str, content: bytes, *, chat: int | None = None
    ) -> None:
        self.post(user, chat, {"document": self._file(content) | {"file_name": name}})

    def _file(self, content: bytes) -> Json:
        self.files[number := f"file{self.next_id()}"] = content
        return {"file_id": number, "file_unique_id": number, "file_size": len(content)}

    def press(self, user: int, sent: Sent, label: str) -> str:
        """Press the first button whose label holds those words. Returns its key in `toasts`."""
        data = next((data for text, data in sent.buttons if label in text), None)
        if data is None:
            raise LookupError(f"no button {label!r} among {sent.labels}")
        self.spinning[press := str(self.next_id())] = time.monotonic()
        query = {"id": press, "from": _user_json(user), "chat_instance": str(sent.chat)}
        self.push("callback_query", query | {"message": sent.as_json(), "data": data})
        return press

    def upgrade_group(self, group: int, *, by: int | None = None) -> int:
        """Returns the supergroup's id. With `by`, the bot sees the service message."""
        self.upgraded[group] = supergroup = group - 10**12
        self.chats.add(supergroup)
        if by:
            self.post(by, group, {"migrate_to_chat_id": supergroup})
        return supergroup
