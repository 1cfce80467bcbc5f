"""The real daemon with every service configured, on five years of history (Linux only)."""

import asyncio
import contextlib
import socket
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import aiohttp

from benchmarks.program import RELEVE
from bot.demo.claude import ClaudeStandIn
from bot.demo.mail_servers import mail_servers
from bot.demo.telegram import TelegramStandIn
from tests.daemon import Installation
from tests.desk import PEOPLE
from tests.servers.airtable import Airtable
from tests.servers.dovecot import dovecot

OPERATOR = PEOPLE[0]["telegram_id"]


@contextlib.asynccontextmanager
async def running(size, **sections):
    async with contextlib.AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        subprocess.run([sys.executable, "-m", "benchmarks.history", folder, str(size)], check=True)
        telegram = await stack.enter_async_context(TelegramStandIn([1, 2, 3]))
        claude = await stack.enter_async_context(ClaudeStandIn())
        mail = await stack.enter_async_context(mail_servers())
        imap, airtable = stack.enter_context(dovecot()), stack.enter_context(Airtable())
        with socket.create_server(("127.0.0.1", 0)) as free:
            port = free.getsockname()[1]
        installation = Installation(
            folder,
            language="en",
            people=PEOPLE,
            policy={"scan_at": "00:00"},  # So that it scans at once, at any hour.
            mail=mail.settings | {"imap": imap.imap},
            network=imap.network,
            telegram={"token": telegram.token, "api_url": telegram.url, "pacing": False},
            claude=claude.settings | {"daily_budget": 10_000},
            airtable=airtable.settings,
            web={"port": port},
            **sections,
        )
        await command(installation, "airtable", "setup")
        began = time.perf_counter()
        daemon = await stack.enter_async_context(installation.running(RELEVE))
        yield SimpleNamespace(
            ready_in=time.perf_counter() - began,
            web=await stack.enter_async_context(aiohttp.ClientSession(f"http://127.0.0.1:{port}")),
            installation=installation,
            daemon=daemon,
            telegram=telegram,
            claude=claude,
            mail=mail,
            imap=imap,
            airtable=airtable,
        )


async def command(installation, *words):
    place = {"cwd": installation.folder, "env": installation.environment}
    process = await asyncio.create_subprocess_exec(
        *RELEVE, *words, stdout=subprocess.DEVNULL, **place
    )
    assert await process.wait() == 0
