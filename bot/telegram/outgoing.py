"""What the bot sends: plain text, cut to Telegram's size, and paced to its flood limits."""

import asyncio
import time
from collections.abc import Iterator

from pydantic import BaseModel

MAX_TEXT = 4096  # UTF-16 units.
_ROW_WIDTH = 36  # Characters of labels that fit side by side on a phone.
Key = tuple[str, str]  # A button's label and its token.


class Outgoing(BaseModel, frozen=True, ser_json_bytes="base64", val_json_bytes="base64"):
    text: str
    keys: tuple[Key, ...] = ()
    documents: tuple[tuple[str, bytes], ...] = ()
    replaces: int | None = None  # The message to edit into this one.


def split(text: str) -> Iterator[str]:
    """At a paragraph, a line or a word, where there is one in the second half."""
    while text := text.strip():
        head = text[:MAX_TEXT].encode("utf-16-le")[: 2 * MAX_TEXT].decode("utf-16-le", "ignore")
        if len(head) < len(text):
            cuts = (head.rfind(gap, len(head) // 2) for gap in ("\n\n", "\n", " "))
            head = head[: next((cut for cut in cuts if cut > 0), None)]
        yield head
        text = text[len(head) :]


def rows(keys: tuple[Key, ...]) -> list[list[Key]]:
    """Telegram gives the buttons of a row equal widths, and cuts the labels that overflow."""
    laid: list[list[Key]] = []
    for key in keys:
        row = [*laid[-1], key] if laid else []
        if row and len(row) <= 3 and len(row) * max(len(label) for label, _ in row) <= _ROW_WIDTH:
            laid[-1] = row
        else:
            laid.append([key])
    return laid


class Pace:
    """One message a second in a chat, 20 a minute in a group, and 30 a second in all."""

    def __init__(self) -> None:
        self._free_at: dict[int | None, float] = {}

    def book(self, chat: int | None, now: float) -> float:
        """Take the chat's next slot or, for None, the bot's. Returns the seconds until then."""
        self._free_at = {key: at for key, at in self._free_at.items() if at > now}
        slot = self._free_at.get(chat, now)
        self._free_at[chat] = slot + (1 / 30 if chat is None else 1 if chat > 0 else 3)
        return slot - now

    async def wait(self, chat: int) -> None:
        for limited in (chat, None):
            await asyncio.sleep(self.book(limited, time.monotonic()))
