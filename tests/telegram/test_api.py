"""The client, against the stand-in."""

import asyncio
import contextlib
import ssl
import traceback
from urllib.parse import urlsplit

import pytest
import trustme
from hypothesis import given, settings
from hypothesis import strategies as st

from bot.config import Network, Telegram
from bot.faults import Deferred, Refusal, Unavailable
from bot.telegram import checks
from bot.telegram.api import Api
from bot.telegram.incoming import File
from bot.telegram.outgoing import MAX_TEXT, Outgoing, Pace, split
from tests.desk import make_settings


@pytest.fixture
def section(telegram):
    return {"token": telegram.token, "api_url": telegram.url, "pacing": False}


@pytest.fixture
async def api(section):
    async with contextlib.aclosing(Api(Telegram(**section), Network())) as client:
        yield client


def file_of(telegram, content):
    telegram.files["f"] = content
    return File(id="f", name="", size=0, seconds=0)  # A sender may declare any size.


@settings(derandomize=True, max_examples=40, deadline=None)
@given(st.lists(st.tuples(st.sampled_from(["a", "é", "🔑", " ", "\n"]), st.integers(1, 5000))))
def test_splitting_keeps_every_character_within_the_limit(runs):
    text = "".join(character * count for character, count in runs)
    parts = list(split(text))
    assert all(part.strip() and len(part.encode("utf-16-le")) <= 2 * MAX_TEXT for part in parts)
    assert "".join("".join(parts).split()) == "".join(text.split())


async def test_an_older_server_that_lists_no_flags_is_understood(telegram, api):
    telegram.flags = {}
    assert (await api.me()).username == "releve_bot"


def test_pacing_keeps_to_the_three_flood_limits():
    pace = Pace()
    assert [pace.book(1, 0) for _ in range(3)] == [0, 1, 2]
    assert [pace.book(-1, 0) for _ in range(3)] == [0, 3, 6]
    assert [pace.book(None, 0) for _ in range(31)][-1] == pytest.approx(1)
    assert pace.book(2, 0) == pace.book(1, 10) == 0


async def test_an_identical_edit_succeeds_and_a_deleted_message_is_replaced(api, telegram):
    number = await api.send(1, Outgoing(text="same"))
    assert await api.send(1, Outgoing(text="same", replaces=number)) == number
    telegram.screens[1].clear()
    await api.send(1, Outgoing(text="again", replaces=number))
    assert [sent.text for sent in telegram.screens[1].values()] == ["again"]


async def test_a_long_flood_wait_is_left_to_the_caller(api, telegram):
    telegram.fail("sendMessage", 429, retry_after=900)
    with pytest.raises(Deferred) as deferred:
        await api.send(1, Outgoing(text="hello"))
    assert deferred.value.retry_after == 900


async def test_an_expired_link_is_renewed(api, telegram):
    telegram.fail("download", 404)
    assert await api.download(file_of(telegram, b"voice")) == b"voice"
    assert telegram.calls["getFile"] == 2


@pytest.mark.parametrize(("size", "limit"), [(101, 100), (20 * 2**20 + 1, 2**30)])
async def test_a_file_past_the_limit_is_refused_whatever_it_declares(api, telegram, size, limit):
    with pytest.raises(Refusal, match="file_too_big"):
        await api.download(file_of(telegram, bytes(size)), limit)


async def test_no_error_holds_the_token(api, telegram):
    telegram.fail("download", 500, times=3)
    with pytest.raises(Refusal, match="download_failed") as failed:
        await api.download(file_of(telegram, b"voice"))
    await telegram.__aexit__()
    with pytest.raises(Unavailable) as down:
        await api.me()
    for error in (failed, down):
        assert telegram.token not in "".join(traceback.format_exception(error.value))


async def test_the_check_names_each_fault(telegram, section, tmp_path):
    settings = make_settings(tmp_path, telegram=section | {"group_id": -500})
    assert await checks.check(settings) == []

    telegram.webhook = "https://n8n.team.example/webhook/secret"
    telegram.blocked.add(2)
    supergroup = telegram.upgrade_group(-500)
    webhook, blocked, group = await checks.check(settings)
    assert webhook.facts == {"host": "n8n.team.example"}
    assert (blocked.facts["person"], group.facts["group"]) == ("Approver", supergroup)

    telegram.token = "1:another"
    assert "token is refused" in (await checks.check(settings))[0].facts["cause"]


async def test_finding_ids_consumes_no_update(telegram, section):
    telegram.say(41, "/start")
    telegram.say(42, "/start", chat=-9)
    found = await checks.writers(Telegram(**section), Network())
    assert [writer.id for writer in found] == [41, 42, -9]
    assert len(telegram.unconfirmed) == 2


async def test_a_company_proxy_and_authority_are_honoured(telegram, tmp_path, monkeypatch):
    """The proxy ends TLS with a private certificate and hands the request to the stand-in."""
    for name in ("no_proxy", "NO_PROXY"):
        monkeypatch.delenv(name, raising=False)
    authority, tls = trustme.CA(), ssl.create_default_context(ssl.Purpose.CLIENT_AUTH)
    authority.issue_cert("telegram.example").configure_cert(tls)
    authority.cert_pem.write_to_path(ca_file := tmp_path / "ca.pem")

    async def inspect(reader, writer):
        await reader.readuntil(b"\r\n\r\n")
        writer.write(b"HTTP/1.1 200 OK\r\n\r\n")
        with contextlib.closing(writer), contextlib.suppress(OSError):
            await writer.start_tls(tls)
            answer, onward = await asyncio.open_connection("127.0.0.1", urlsplit(telegram.url).port)
            with contextlib.closing(onward):
                head = await reader.readuntil(b"\r\n\r\n")
                onward.write(head[:-2] + b"Connection: close\r\n\r\n")
                writer.write(await answer.read())

    section = Telegram(token=telegram.token, api_url="https://telegram.example")
    async with await asyncio.start_server(inspect, "127.0.0.1", 0) as server:
        proxy = f"http://127.0.0.1:{server.sockets[0].getsockname()[1]}"
        async with contextlib.aclosing(Api(section, Network(proxy=proxy, ca_file=ca_file))) as api:
            assert (await api.me()).username == "releve_bot"
        async with contextlib.aclosing(Api(section, Network(proxy=proxy))) as api:
            with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
                await api.me()
