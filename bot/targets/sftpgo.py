"""An SFTPGo user's `public_keys`, through its REST API."""

import contextlib
from collections.abc import AsyncIterator
from typing import Any
from urllib.parse import quote

import aiohttp

from bot.async_http import session_for
from bot.config import Network, SftpgoTarget
from bot.faults import Refusal, Rejected, Unavailable
from bot.rotation.model import Connection
from bot.targets.contract import FAILURES, Change, OutcomeUnknown, SideEffect
from bot.targets.key_list import Edit, KeyList

TIMEOUT = 20
# What decides who gets in and what they reach. Counters and dates move by themselves.
_ACCESS = ("status", "expiration_date", "has_password", "home_dir", "permissions", "filters")


class Sftpgo(KeyList):
    def __init__(self, settings: SftpgoTarget, network: Network) -> None:
        self._settings = settings
        self._network = network

    async def read(self, connection: Connection) -> list[str]:
        async with self._session() as session:
            return _keys_of(await self._user(session, connection))

    async def edit(self, connection: Connection, edit: Edit) -> None:
        async with self._session() as session:
            before = await self._user(session, connection)
            if (keys := edit(_keys_of(before))) == _keys_of(before):
                return
            # PUT replaces the user, so all of it goes back; but only an omitted password is kept.
            user = {name: value for name, value in before.items() if name != "password"}
            await self._call(session, "PUT", _path(connection), json=user | {"public_keys": keys})
            try:
                after = await self._user(session, connection)
            except FAILURES as error:
                raise OutcomeUnknown("SFTPGo: PUT 200, GET ?") from error
        changed = [name for name in _ACCESS if before.get(name) != after.get(name)]
        if set(_keys_of(after)) != set(keys):
            changed.append("public_keys")
        if changed:
            raise SideEffect("target.read_back", fields=changed)

    async def used(self, change: Change) -> bool | None:
        return None  # The API gives the time of the last login, and not its key.

    async def check(self, connection: Connection) -> None:
        await self.read(connection)

    @contextlib.asynccontextmanager
    async def _session(self) -> AsyncIterator[aiohttp.ClientSession]:
        settings, timeout = self._settings, aiohttp.ClientTimeout(TIMEOUT, connect=TIMEOUT / 2)
        async with await session_for(settings.url, self._network, timeout=timeout) as session:
            if settings.api_key:
                session.headers["X-SFTPGO-API-KEY"] = settings.api_key.get_secret_value()
            elif settings.username and settings.password:
                basic = aiohttp.encode_basic_auth(
                    settings.username, settings.password.get_secret_value()
                )
                answer = await self._call(session, "GET", "token", headers={"Authorization": basic})
                session.headers["Authorization"] = f"Bearer {answer.get('access_token')}"
            yield session

    async def _user(self, session: aiohttp.ClientSession, connection: Connection) -> dict[str, Any]:
        user = await self._call(session, "GET", _path(connection))
        if "username" not in user:
            raise Refusal("target.not_sftpgo", url=self._settings.url)
        return user

    async def _call(
        self, session: aiohttp.ClientSession, method: str, path: str, **request: Any
    ) -> dict[str, Any]:
        url = f"{self._settings.url}/api/v2/{path}"
        no_answer = OutcomeUnknown if method == "PUT" else Unavailable
        try:
            # A redirect would carry the API key to wherever it points.
            async with session.request(method, url, allow_redirects=False, **request) as response:
                status, body = response.status, await _object(response)
        except (aiohttp.ClientError, TimeoutError) as error:
            raise no_answer(f"SFTPGo: {str(error) or type(error).__name__}") from error
        said = f"SFTPGo: {method} {path}: {status} {body.get('error') or ''}"
        if status in (401, 403):
            raise Refusal("target.sftpgo_credentials", cause=said)
        if status == 429:
            raise Unavailable(said)
        if status >= 500:
            raise no_answer(said)
        if status != 200:
            raise Rejected(said)
        return body


async def _object(response: aiohttp.ClientResponse) -> dict[str, Any]:
    with contextlib.suppress(ValueError):
        if isinstance(body := await response.json(content_type=None), dict):
            return body
    return {}


def _path(connection: Connection) -> str:
    return f"users/{quote(connection.account or '', safe='')}"


def _keys_of(user: dict[str, Any]) -> list[str]:
    return list(user.get("public_keys") or ())
