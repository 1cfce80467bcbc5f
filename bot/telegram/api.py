"""The Bot API through aiogram, with its errors sorted into ours and the token kept out of them."""

import asyncio
import contextlib
import json
from collections.abc import Callable, Mapping
from functools import cache
from typing import Any

from aiogram import Bot, exceptions, methods, types
from aiogram.client.session.aiohttp import AiohttpSession
from aiogram.client.telegram import TelegramAPIServer
from aiogram.utils.token import TokenValidationError
from aiohttp import ClientError, ClientSession

from bot.async_http import session_for
from bot.config import Network, Telegram
from bot.faults import Deferred, Refusal, Rejected, Unavailable
from bot.telegram.incoming import KINDS, File, Update
from bot.telegram.outgoing import Key, Outgoing, Pace, rows, split

MAX_FILE = 20 * 2**20  # All that Telegram lets a bot download.
_TIMEOUT = 15
_FILE_TIMEOUT = 60
_LONGEST_FLOOD_WAIT = 60
_TRIES = 3
_NO_PREVIEW = types.LinkPreviewOptions(is_disabled=True)
_REFUSALS = (
    exceptions.TelegramBadRequest,
    exceptions.TelegramForbiddenError,
    exceptions.TelegramEntityTooLarge,
)


class _Transport(AiohttpSession):
    """aiogram's own client knows neither a company's authority nor a plain HTTP proxy."""

    def __init__(self, url: str, network: Network) -> None:
        # pydantic's parser would refuse a whole batch, each time, for half an emoji in it.
        super().__init__(api=TelegramAPIServer.from_base(url), json_loads=json.loads)
        self._url, self._network = url, network
        self._opening = asyncio.Lock()
        self._client: ClientSession | None = None

    async def create_session(self) -> ClientSession:
        async with self._opening:
            self._client = self._client or await session_for(self._url, self._network)
        return self._client

    async def close(self) -> None:
        if self._client:
            await self._client.close()


class _GetMe(methods.TelegramMethod[types.User]):
    """aiogram's own requires a dozen flags that an older, self-hosted server does not send."""

    __returning__ = types.User
    __api_method__ = "getMe"


class _GetUpdates(methods.TelegramMethod[list[Update]]):
    __returning__ = list[Update]
    __api_method__ = "getUpdates"

    offset: int | None
    timeout: int
    allowed_updates: list[str] = KINDS


@cache
def _keep_response_class(result: Any) -> object:
    """pydantic caches it weakly, so aiogram would build it anew after each garbage collection."""
    return methods.Response[result]


class Api:
    def __init__(self, settings: Telegram, network: Network) -> None:
        self._token = settings.token.get_secret_value()
        try:
            self._bot = Bot(self._token, _Transport(settings.api_url, network))
        except TokenValidationError:
            raise Refusal("telegram.bad_token") from None
        self._pace = Pace() if settings.pacing else None
        self.upgraded: dict[int, int] = {}  # Groups that Telegram has given a new id.

    async def aclose(self) -> None:
        await self._bot.session.close()

    async def _call[T](self, method: methods.TelegramMethod[T], seconds: int = _TIMEOUT) -> T:
        _keep_response_class(method.__returning__)
        try:
            return await self._bot(method, request_timeout=seconds)
        except exceptions.TelegramRetryAfter as error:
            raise Deferred("Telegram's flood limit", error.retry_after) from None
        except exceptions.TelegramMigrateToChat as error:
            old = getattr(method, "scope", method).chat_id  # type: ignore[union-attr]
            self.upgraded[old] = error.migrate_to_chat_id
            raise Deferred("the group has a new id", 0) from None
        except _REFUSALS as error:
            raise Rejected(error.message) from None
        except exceptions.TelegramUnauthorizedError, exceptions.TelegramNotFound:
            raise Unavailable("telegram.token is refused") from None
        except exceptions.TelegramConflictError:
            raise Unavailable("409: another program, or a webhook, reads this bot") from None
        except (exceptions.TelegramAPIError, exceptions.ClientDecodeError) as error:
            raise Unavailable(error.message.replace(self._token, "[removed]")) from None

    async def me(self) -> types.User:
        return await self._call(_GetMe())

    async def webhook(self) -> str:
        return (await self._call(methods.GetWebhookInfo())).url

    async def updates(self, offset: int | None, wait: int) -> list[Update]:
        """Asking confirms all that is below `offset`, which Telegram then forgets."""
        return await self._call(_GetUpdates(offset=offset, timeout=wait), wait + _TIMEOUT)

    async def reach(self, chat: int) -> None:
        """Raises `Rejected` as sending would, and shows no more than "typing"."""
        await self._call(methods.SendChatAction(chat_id=chat, action="typing"))

    async def set_menu(self, chat: int, menu: Mapping[str, str]) -> None:
        commands = [types.BotCommand(command=name, description=what) for name, what in menu.items()]

        def method(chat_id: int) -> methods.SetMyCommands:
            scope = types.BotCommandScopeChat(chat_id=chat_id)
            return methods.SetMyCommands(commands=commands, scope=scope)

        await self._persist(chat, method)

    async def show_typing(self, chat: int) -> None:
        await self._courtesy(methods.SendChatAction(chat_id=chat, action="typing"))

    async def stop_spinner(self, press: str) -> None:
        await self._courtesy(methods.AnswerCallbackQuery(callback_query_id=press))

    async def delete(self, chat: int, message: int) -> None:
        await self._courtesy(methods.DeleteMessage(chat_id=chat, message_id=message))

    async def _courtesy(self, method: methods.TelegramMethod[bool]) -> None:
        with contextlib.suppress(Unavailable, Deferred, Rejected):
            await self._call(method, seconds=2)

    async def send(self, chat: int, message: Outgoing, *, silent: bool = False) -> int:
        """Returns the id of the last part, which carries the buttons."""
        *earlier, last = split(message.text)
        replaces = message.replaces
        for part in earlier:
            await self._write(chat, part, (), replaces, silent)
            replaces = None
        number = await self._write(chat, last, message.keys, replaces, silent)
        for name, content in message.documents:
            upload = types.BufferedInputFile(content, name)
            await self._post(chat, methods.SendDocument, _FILE_TIMEOUT, document=upload)
        return number

    async def _write(
        self, chat: int, text: str, keys: tuple[Key, ...], replaces: int | None, silent: bool
    ) -> int:
        # No preview: Telegram would fetch whatever address a partner wrote.
        fields: dict[str, Any] = {
            "text": text,
            "link_preview_options": _NO_PREVIEW,
            "reply_markup": _markup(keys),
        }
        if replaces:
            try:
                await self._post(chat, methods.EditMessageText, message_id=replaces, **fields)
                return replaces
            except Rejected as refusal:  # If it was deleted, a new message takes its place.
                if "not modified" in str(refusal):
                    return replaces
        sent = await self._post(chat, methods.SendMessage, disable_notification=silent, **fields)
        return int(sent.message_id)

    async def _post(self, chat: int, method: Any, seconds: int = _TIMEOUT, **fields: Any) -> Any:
        if self._pace:
            await self._pace.wait(chat)
        return await self._persist(chat, lambda to: method(chat_id=to, **fields), seconds)

    async def _persist[T](
        self, chat: int, method: Callable[[int], methods.TelegramMethod[T]], seconds: int = _TIMEOUT
    ) -> T:
        """Short waits are sat out here, so that a message's parts stay together and in order."""
        tries = _TRIES
        while True:
            try:
                return await self._call(method(self.upgraded.get(chat, chat)), seconds)
            except Deferred as deferred:
                wait, tries = deferred.retry_after or 0, tries - 1
                if not tries or wait > _LONGEST_FLOOD_WAIT:
                    raise
                await asyncio.sleep(wait)

    async def download(self, file: File, limit: int = MAX_FILE) -> bytes:
        limit = min(limit, MAX_FILE)
        too_big = Refusal("telegram.file_too_big", megabytes=limit / 2**20)
        if file.size > limit:
            raise too_big
        for pause in range(_TRIES):
            await asyncio.sleep(pause / 2)
            # aiohttp's errors quote the link, and so the token: none may leave here.
            with contextlib.suppress(ClientError, TimeoutError, Unavailable, Deferred):
                try:
                    link = await self._call(methods.GetFile(file_id=file.id))  # A fresh one.
                except Rejected as refusal:
                    if "too big" in str(refusal):
                        raise too_big from None
                    break
                url = self._bot.session.api.file_url(self._token, link.file_path or "")
                content = bytearray()
                async for chunk in self._bot.session.stream_content(url, timeout=_FILE_TIMEOUT):
                    content += chunk
                    if len(content) > limit:
                        raise too_big
                return bytes(content)
        raise Refusal("telegram.download_failed")


def _markup(keys: tuple[Key, ...]) -> types.InlineKeyboardMarkup | None:
    laid = [
        [types.InlineKeyboardButton(text=label, callback_data=token) for label, token in row]
        for row in rows(keys)
    ]
    return types.InlineKeyboardMarkup(inline_keyboard=laid) if keys else None
