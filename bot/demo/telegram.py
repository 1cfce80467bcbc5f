"""The Bot API on loopback, refusing what Telegram refuses. `Phones` is the people's side of it.

async with TelegramStandIn(users=[101]) as telegram:  # Settings: `.url` and `.token`.
    telegram.say(101, "/status")
    card = await telegram.next_message(101, containing="Acme")
    telegram.press(101, card, "Approve")
"""

import asyncio
import contextlib
import json
import time
from collections import Counter, defaultdict, deque
from collections.abc import Awaitable, Callable, Iterable
from dataclasses import replace
from typing import Any
from xml.etree import ElementTree

from aiohttp import web

from bot.demo.phones import BOT, Json, Phones, Sent, chat_json
from bot.demo.stand_in import StandIn

TOKEN = "7000000001:stand-in-token-for-loopback-use-only"
_MAX_FILE = 20 * 2**20
_FLAGS = (  # Of `getMe`, in Bot API 10.5.
    "allows_users_to_create_topics",
    "can_connect_to_business",
    "can_manage_bots",
    "can_read_all_group_messages",
    "has_main_web_app",
    "has_topic_sidebar",
    "has_topics_enabled",
    "needs_inline_query_location",
    "supports_guest_queries",
    "supports_inline_queries",
    "supports_join_request_queries",
)


class Refused(Exception):
    def __init__(self, status: int, description: str, **parameters: int) -> None:
        self.status = status
        self.body = {"ok": False, "error_code": status, "description": description} | (
            {"parameters": parameters} if parameters else {}
        )


def _bad(why: str, **parameters: int) -> Refused:
    return Refused(400, f"Bad Request: {why}", **parameters)


class TelegramStandIn(Phones, StandIn):
    """`users` have started the bot, as has anyone who writes to it; it belongs to `groups`."""

    largest_request = 50 * 2**20

    def __init__(self, users: Iterable[int] = (), groups: Iterable[int] = ()) -> None:
        super().__init__({*users, *groups})
        self.token = TOKEN
        self.flags = dict.fromkeys(_FLAGS, False) | {"can_join_groups": True}
        self.webhook = ""  # Set it, and polling is refused.
        self.calls: Counter[str] = Counter()
        self.typing: Counter[int] = Counter()  # By chat.
        self.menus: dict[str, dict[str, str]] = {}  # Scope and language, then command.
        self._faults: defaultdict[str, deque[Refused | float]] = defaultdict(deque)
        self._links: dict[str, bytes] = {}
        self._allowed: list[str] = []
        self._poll = 0
        self._methods: dict[str, Callable[[Json], Awaitable[object] | object]] = {
            "getMe": lambda _: BOT | self.flags,
            "getWebhookInfo": self._webhook_info,
            "getUpdates": self._get_updates,
            "getChat": self._get_chat,
            "getFile": self._get_file,
            "sendMessage": self._send_message,
            "sendDocument": self._send_document,
            "sendChatAction": self._send_action,
            "editMessageText": self._edit,
            "deleteMessage": self._delete,
            "answerCallbackQuery": self._answer_press,
            "setMyCommands": self._set_menu,
        }

    def routes(self) -> list[web.RouteDef]:
        return [
            web.get("/file/bot{token}/{path:.+}", self._download),
            web.route("*", "/bot{token}/{method}", self._call),
        ]

    def fail(self, method: str, status: int = 502, *, times: int = 1, **parameters: int) -> None:
        """`method` is a Bot API name, or "download". A 429 takes `retry_after`."""
        self._faults[method].extend([Refused(status, f"Error {status}", **parameters)] * times)

    def hang(self, method: str, seconds: float = 3600, *, times: int = 1) -> None:
        self._faults[method].extend([seconds] * times)

    def heal(self) -> None:
        self._faults.clear()

    def expire_links(self) -> None:
        self._links.clear()

    async def _suffer(self, method: str, request: web.Request) -> None:
        self.calls[method] += 1
        self.changed()
        if request.match_info["token"] != self.token:
            raise Refused(401, "Unauthorized")
        if self._faults[method]:
            fault = self._faults[method].popleft()
            if isinstance(fault, Refused):
                raise fault
            await asyncio.sleep(fault)

    async def _call(self, request: web.Request) -> web.Response:
        method = request.match_info["method"]
        is_json = request.content_type == "application/json"
        form = {**request.query, **await (request.json() if is_json else request.post())}
        try:
            await self._suffer(method, request)
            if method not in self._methods:
                raise Refused(404, "Not Found")
            result = self._methods[method](form)
            result = await result if isinstance(result, Awaitable) else result
        except Refused as refused:
            return web.json_response(refused.body, status=refused.status)
        self.changed()
        return web.json_response({"ok": True, "result": result})

    async def _download(self, request: web.Request) -> web.Response:
        try:
            await self._suffer("download", request)
        except Refused as refused:
            return web.json_response(refused.body, status=refused.status)
        if (content := self._links.get(request.match_info["path"])) is None:
            raise web.HTTPNotFound
        return web.Response(body=content)

    async def _get_updates(self, form: Json) -> list[Json]:
        if self.webhook:
            raise Refused(409, "Conflict: can't use getUpdates method while webhook is active")
        self._poll = poll = self._poll + 1
        self._allowed = _nested(form.get("allowed_updates", self._allowed))
        offset = int(form.get("offset", 0))
        while self.unconfirmed and self.unconfirmed[0]["update_id"] < offset:
            self.unconfirmed.popleft()
        self.changed()

        def wanted() -> list[Json]:
            return [u for u in self.unconfirmed if not self._allowed or u.keys() & self._allowed]

        with contextlib.suppress(TimeoutError):
            seconds = min(int(form.get("timeout", 0)), 50)
            await self.until(lambda: self._poll != poll or wanted(), seconds)
        if self._poll != poll:
            raise Refused(409, "Conflict: terminated by other getUpdates request")
        return wanted()[: min(int(form.get("limit", 100)), 100)]

    def _webhook_info(self, form: Json) -> Json:
        count = len(self.unconfirmed)
        return {"url": self.webhook, "has_custom_certificate": False, "pending_update_count": count}

    def _chat(self, form: Json) -> int:
        chat = int(form["chat_id"])
        if chat in self.upgraded:
            why = "group chat was upgraded to a supergroup chat"
            raise _bad(why, migrate_to_chat_id=self.upgraded[chat])
        if chat in self.blocked:
            raise Refused(403, "Forbidden: bot was blocked by the user")
        if chat not in self.chats:
            raise _bad("chat not found")
        return chat

    def _get_chat(self, form: Json) -> Json:
        gifts = ("unlimited_gifts", "limited_gifts", "unique_gifts", "premium_subscription")
        required = {"accent_color_id": 0, "max_reaction_count": 0}
        accepted = dict.fromkeys((*gifts, "gifts_from_channels"), False)
        return chat_json(self._chat(form)) | required | {"accepted_gift_types": accepted}

    def _get_file(self, form: Json) -> Json:
        number = form["file_id"]
        if number not in self.files:
            raise _bad("invalid file_id")
        if (size := len(self.files[number])) > _MAX_FILE:
            raise _bad("file is too big")
        path = f"files/{number}_{self.calls['getFile']}"
        self._links[path] = self.files[number]
        return {"file_id": number, "file_unique_id": number, "file_size": size, "file_path": path}

    def _send_message(self, form: Json) -> Json:
        silent = bool(_nested(form.get("disable_notification", False)))
        sent = Sent(self._chat(form), self.next_id(), _text(form), _buttons(form), silent=silent)
        return self._show(sent)

    def _send_document(self, form: Json) -> Json:
        upload = form["document"]
        upload = form[upload.removeprefix("attach://")] if isinstance(upload, str) else upload
        if not (content := upload.file.read()):
            raise _bad("file must be non-empty")
        upload.file.close()
        document = (upload.filename, content)
        sent = Sent(self._chat(form), self.next_id(), form.get("caption", ""), document=document)
        return self._show(sent)

    def _edit(self, form: Json) -> Json:
        before = self.screens[self._chat(form)].get(int(form["message_id"]))
        if before is None:
            raise _bad("message to edit not found")
        after = replace(before, text=_text(form), buttons=_buttons(form))
        if after == before:
            raise _bad("message is not modified: specified new message content is the same")
        return self._show(replace(after, edited=True, silent=False))

    def _delete(self, form: Json) -> bool:
        if self.screens[self._chat(form)].pop(int(form["message_id"]), None) is None:
            raise _bad("message to delete not found")
        return True

    def _show(self, sent: Sent) -> Json:
        self.screens[sent.chat][sent.id] = sent
        if not sent.silent:
            self.unread[sent.chat].append(sent)
        return sent.as_json()

    def _send_action(self, form: Json) -> bool:
        self.typing[self._chat(form)] += 1
        return True

    def _answer_press(self, form: Json) -> bool:
        press, text = form["callback_query_id"], form.get("text", "")
        if len(text) > 200:
            raise _bad("MESSAGE_TOO_LONG")
        if time.monotonic() - self.spinning.pop(press, float("-inf")) > 15:
            raise _bad("query is too old and response timeout expired or query ID is invalid")
        self.toasts[press] = text
        return True

    def _set_menu(self, form: Json) -> bool:
        menu = {entry["command"]: entry["description"] for entry in _nested(form["commands"])}
        for command, description in menu.items():
            plain = command.isascii() and command.replace("_", "").isalnum() and command.islower()
            if not (plain and len(command) <= 32 and 0 < len(description) <= 256):
                raise _bad("BOT_COMMAND_INVALID")
        scope = _nested(form.get("scope", {}))
        where = self._chat(scope) if "chat_id" in scope else scope.get("type", "default")
        self.menus[f"{where} {form.get('language_code', '')}".strip()] = menu
        return True


def _nested(value: Any) -> Any:
    return json.loads(value) if isinstance(value, str) else value


def _text(form: Json) -> str:
    text: str = form.get("text", "")
    mode = form.get("parse_mode", "").lower()
    try:
        if mode == "html":
            text = "".join(ElementTree.fromstring(f"<p>{text}</p>").itertext())
        elif mode and any((text.count(m) - text.count(f"\\{m}")) % 2 for m in "_*`"):
            raise ElementTree.ParseError
    except ElementTree.ParseError:
        raise _bad("can't parse entities: can't find end of the entity at byte offset") from None
    if not text.strip():
        raise _bad("message text is empty")
    if len(text.encode("utf-16-le")) > 2 * 4096:
        raise _bad("message is too long")
    return text.strip()


def _buttons(form: Json) -> tuple[tuple[str, str], ...]:
    rows = _nested(form.get("reply_markup", {})).get("inline_keyboard", [])
    buttons = tuple((key["text"], key.get("callback_data", "")) for row in rows for key in row)
    if not all(label and 0 < len(data.encode()) <= 64 for label, data in buttons):
        raise _bad("BUTTON_DATA_INVALID")
    if len(buttons) > 100:
        raise _bad("reply markup is too long")
    return buttons
