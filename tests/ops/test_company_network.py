"""Every HTTP client goes through the company's proxy, and trusts its authority and no stranger."""

import asyncio
import base64
import contextlib
import json
import ssl
from datetime import date

import pytest
import trustme
from cryptography.hazmat.primitives import serialization
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.faults import Refusal, Unavailable
from bot.rotation.model import Connection
from tests.desk import make_settings

URL = "https://service.example"  # A reserved name, which only the proxy below knows.
CREDENTIALS = "releve:proxy-password"


class Proxy:
    """Asks for a password, opens each tunnel itself as inspecting proxies do, and answers 401."""

    def __init__(self):
        self.authority = trustme.CA()
        self.tunnels, self.requests = [], []
        self._tls = ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
        self.authority.issue_cert("service.example").configure_cert(self._tls)

    async def serve(self, reader, writer):
        with contextlib.suppress(OSError, EOFError), contextlib.closing(writer):
            head = await reader.readuntil(b"\r\n\r\n")
            if base64.b64encode(CREDENTIALS.encode()) not in head:
                writer.write(b"HTTP/1.1 407 Who\r\nContent-Length: 0\r\n\r\n")
                return
            self.tunnels.append(head.split()[1].decode())
            writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
            await writer.start_tls(self._tls)
            self.requests.append(await reader.readuntil(b"\r\n\r\n"))
            writer.write(b"HTTP/1.1 401 No\r\nConnection: close\r\nContent-Length: 2\r\n\r\n{}")
            await reader.read()


async def telegram(configure, folder):
    from bot.telegram.checks import check

    await check(configure(telegram={"token": "123456:test-token", "api_url": URL}))


async def claude(configure, folder):
    from bot.claude.checks import check

    await check(configure(claude={"api_key": "test-key", "base_url": URL}))


async def airtable(configure, folder):
    from bot.sync.setup import check

    await check(configure(airtable={"token": "test", "base_id": "app" + "0" * 14, "api_url": URL}))


async def sftpgo(configure, folder):
    from bot.targets.opening import fault_of

    settings = configure(targets={"go": {"kind": "sftpgo", "url": URL, "api_key": "test-key"}})
    row = Connection(partner="Acme", expires_on=date.max, account="acme", target="go")
    await fault_of(settings, row)


async def heartbeat(configure, folder):
    from bot.web.heartbeat import beat

    settings = configure(monitoring={"heartbeat_url": URL})
    await beat(settings.monitoring.heartbeat_url, settings.network)


async def _oauth(configure, **oauth):
    from bot.mail.checks import check_oauth

    await check_oauth(configure(mail=dict(configure().mail) | {"oauth": oauth}))


async def microsoft(configure, folder):
    application = {"tenant": "t", "client_id": "c", "client_secret": "s", "authority_url": URL}
    await _oauth(configure, provider="microsoft", **application)


async def google(configure, folder):
    key = rsa.generate_private_key(65537, 2048).private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.PKCS8, serialization.NoEncryption()
    )
    account = {"client_email": "mft@team.example", "token_uri": URL, "private_key": key.decode()}
    (folder / "account.json").write_text(json.dumps(account))
    await _oauth(configure, provider="google", service_account_file=folder / "account.json")


async def speech(configure, folder):
    from bot.speech.models import Model

    hub = pytest.importorskip(
        "huggingface_hub.constants", reason="the speech extra is not installed"
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(hub, "ENDPOINT", URL)
        await asyncio.to_thread(Model.named("tiny", folder).install, configure().network)


@pytest.mark.parametrize(
    "client", [telegram, claude, airtable, sftpgo, heartbeat, microsoft, google, speech]
)
async def test_the_proxy_and_the_authority_are_used(client, tmp_path, monkeypatch):
    for name in "no_proxy", "https_proxy", "http_proxy", "all_proxy":
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)
    proxy, ca_file = Proxy(), tmp_path / "ca.pem"
    proxy.authority.cert_pem.write_to_path(ca_file)

    async def requests_with(**network):
        def configure(**sections):
            return make_settings(tmp_path, network=network, **sections)

        proxy.tunnels, proxy.requests = [], []
        with contextlib.suppress(Refusal, Unavailable):
            await client(configure, tmp_path)
        assert set(proxy.tunnels) == {"service.example:443"}
        assert not any(b"proxy-authorization" in request.lower() for request in proxy.requests)
        return proxy.requests

    async with await asyncio.start_server(proxy.serve, "127.0.0.1", 0) as server:
        address = f"http://{CREDENTIALS}@127.0.0.1:{server.sockets[0].getsockname()[1]}"
        assert await requests_with(proxy=address, ca_file=ca_file)
        assert not await requests_with(proxy=address)
        monkeypatch.setenv("HTTPS_PROXY", address)
        assert await requests_with(ca_file=ca_file)
