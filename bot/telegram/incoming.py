"""What a person sent, out of an update.

Updates are read as plain JSON: aiogram's models refuse a whole batch for one field that is newer
than they are.
"""

from collections.abc import Callable
from typing import Any, Literal

from pydantic import BaseModel

KINDS = ["message", "edited_message", "callback_query"]
Update = dict[str, Any]


class File(BaseModel, frozen=True):
    """Size and duration are whatever the sender's client declared; 0 if it did not."""

    id: str
    name: str
    size: int
    seconds: int


class Press(BaseModel, frozen=True):
    id: str
    token: str
    beside: tuple[str, ...]  # The tokens of all that message's buttons.


class Incoming(BaseModel, frozen=True):
    update: int
    chat: int
    user: int
    message: int  # For a press, the one that carries the button.
    kind: Literal["text", "press", "voice", "document", "edit", "other"]
    text: str = ""  # For a press, that of the message that carries the button.
    held_secret: bool = False
    file: File | None = None
    press: Press | None = None

    @property
    def key(self) -> str:
        return f"telegram:{self.chat}:{self.update}"


def read(update: Update, bot_name: str, clean: Callable[[str], str]) -> Incoming | None:
    """None for what is not addressed to the bot: service messages, and a group's own talk."""
    facts: dict[str, Any]
    match update:
        case {"callback_query": {"from": {"id": user}, "message": message} as query}:
            facts = {"kind": "press", "press": _press(query)}
        case {"message": {"from": {"id": user}} as message} if _addressed(message, bot_name):
            facts = _content(message, clean)
        case {"edited_message": {"from": {"id": user}, "text": _} as message} if _addressed(
            message, bot_name
        ):
            facts = {"kind": "edit"}
        case _:
            return None
    text = _without_mention(_storable(message.get("text", "")), bot_name)
    return Incoming(
        update=update["update_id"],
        chat=message["chat"]["id"],
        user=user,
        message=message["message_id"],
        text=(cleaned := clean(text)),
        held_secret=cleaned != text,
        **facts,
    )


def words_of(update: Update) -> str:
    """All that its sender typed, secrets included. Never to be stored."""
    message = update.get("message") or update.get("edited_message", {})
    return _storable(message.get("text") or message.get("caption", ""))


def group_upgrade(update: Update) -> tuple[int, int] | None:
    """The group's old id and its new one. Telegram says so in either chat."""
    match update.get("message"):
        case {"chat": {"id": old}, "migrate_to_chat_id": new}:
            return old, new
        case {"chat": {"id": new}, "migrate_from_chat_id": old}:
            return old, new
    return None


def _addressed(message: dict[str, Any], bot_name: str) -> bool:
    if message["chat"]["type"] == "private":
        return not message.keys() & {"pinned_message", "message_auto_delete_timer_changed"}
    text = (message.get("text") or message.get("caption", "")).lower()
    if text.startswith("/"):
        return text.split()[0].partition("@")[2] in ("", bot_name.lower())
    answered = message.get("reply_to_message", {}).get("from", {}).get("username")
    return answered == bot_name or f"@{bot_name.lower()}" in text


def _storable(text: str) -> str:
    """JSON can carry half an emoji or a NUL, and a database cannot."""
    return text.encode(errors="replace").decode().replace("\0", "")


def _without_mention(text: str, bot_name: str) -> str:
    mention = f"@{bot_name}"
    return (text[len(mention) :] if text.lower().startswith(mention.lower()) else text).strip()


def _press(query: dict[str, Any]) -> Press:
    rows = query["message"].get("reply_markup", {}).get("inline_keyboard", [])
    beside = tuple(key.get("callback_data", "") for row in rows for key in row)
    return Press(id=query["id"], token=_storable(query.get("data", "")), beside=beside)


def _content(message: dict[str, Any], clean: Callable[[str], str]) -> dict[str, Any]:
    match message:
        case {"text": _}:
            return {"kind": "text"}
        case {"voice": file} | {"audio": file} | {"video_note": file}:
            kind = "voice"
        case {"document": file} if "animation" not in message:
            kind = "voice" if file.get("mime_type", "").startswith("audio/") else "document"
        case _:
            return {"kind": "other"}
    name, size = clean(_storable(file.get("file_name", ""))), file.get("file_size", 0)
    described = File(id=file["file_id"], name=name, size=size, seconds=file.get("duration", 0))
    return {"kind": kind, "file": described}
