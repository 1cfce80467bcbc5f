"""SFTPGo's user API on loopback, with the rules that make a careless PUT dangerous."""

import asyncio
import copy

from aiohttp import encode_basic_auth, web
from aiohttp.test_utils import TestServer

from bot.keys.public import PublicKey

API_KEY, ADMIN, PASSWORD, TOKEN = "test-api-key", "admin", "test-password", "test-access-token"


class Sftpgo:
    def __init__(self):
        self.users = {}
        self.puts = 0
        # For the next PUT: a status, "hang" (after the write), or a function of the user.
        self.fault = None
        app = web.Application()
        app.router.add_get("/api/v2/token", self._token)
        app.router.add_get("/api/v2/users/{name}", self._get)
        app.router.add_put("/api/v2/users/{name}", self._put)
        self._server = TestServer(app)

    async def __aenter__(self):
        await self._server.start_server()
        self.url = str(self._server.make_url(""))
        return self

    async def __aexit__(self, *_):
        await self.stop()

    async def stop(self):
        await self._server.close()

    def add(self, name, *public_keys):
        self.users[name] = {
            "username": name,
            "status": 1,
            "password": "hashed",
            "home_dir": f"/srv/{name}",
            "permissions": {"/": ["list", "upload"]},
            "filters": {"allowed_ip": ["192.0.2.0/24"]},
            "public_keys": list(public_keys),
            "a_field_of_a_later_release": [1],
        }

    async def _token(self, request):
        if request.headers.get("Authorization") != encode_basic_auth(ADMIN, PASSWORD):
            return _error(401, "invalid credentials")
        return web.json_response({"access_token": TOKEN, "expires_at": "2099-01-01T00:00:00Z"})

    def _refusal(self, request):
        bearer = request.headers.get("Authorization") == f"Bearer {TOKEN}"
        if not (bearer or request.headers.get("X-SFTPGO-API-KEY") == API_KEY):
            return _error(401, "no token found")
        return None if request.match_info["name"] in self.users else _error(404, "not found")

    async def _get(self, request):
        if (refusal := self._refusal(request)) is not None:
            return refusal
        user = copy.deepcopy(self.users[request.match_info["name"]])
        user["has_password"] = bool(user.pop("password"))
        return web.json_response({k: v for k, v in user.items() if v != []})

    async def _put(self, request):
        if (refusal := self._refusal(request)) is not None:
            return refusal
        fault, self.fault = self.fault, None
        if isinstance(fault, int):
            return _error(fault, "fault")
        name, sent = request.match_info["name"], await request.json()
        for line in sent.get("public_keys", ()):
            key = PublicKey.from_line(line[line.index("ssh-") :])
            if key.algorithm == "ssh-rsa" and key.bits < 2048:
                return _error(400, "invalid size for rsa key")
        sent.pop("has_password", None)
        sent["public_keys"] = list(dict.fromkeys(sent.get("public_keys", ())))
        self.users[name] = {"status": 0, "password": self.users[name]["password"]} | sent
        self.puts += 1
        if fault == "hang":
            await asyncio.sleep(60)
        elif fault:
            fault(self.users[name])
        return web.json_response({"message": "User updated"})


def _error(status, text):
    return web.json_response({"error": text, "message": ""}, status=status)
