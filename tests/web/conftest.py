import re
import socket

import aiohttp
import pytest

from bot.supervision import Loop
from bot.web.server import Server
from tests.desk import body


def free_port():
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        return free.getsockname()[1]


@pytest.fixture
async def site(make_desk):
    """A desk with its web server. `link()` is what an approver finds in their last mail."""
    port = free_port()
    desk = make_desk(web={"port": port, "public_url": f"http://127.0.0.1:{port}"})
    desk.url, desk.loops = desk.settings.web.public_url, [Loop("imap", "imap", None)]

    def link(who="approver"):
        mails = [mail for mail in desk.mails_to(f"{who}@team") if "/approve/" in body(mail)]
        return re.search(r"http://\S+", body(mails[-1]))[0]

    desk.link = link
    server = Server(desk.store, desk.settings.web, desk.loops)
    await server.turn()
    yield desk
    await server.close()


@pytest.fixture
async def http():
    async with aiohttp.ClientSession() as client:

        async def call(url, method="GET", **options):
            async with client.request(method, url, **options) as answer:
                answer.page = await answer.text()
                return answer

        yield call
