"""For the clients that are built on aiohttp: Telegram, SFTPGo and the heartbeat."""

import asyncio
from typing import Any

from aiohttp import ClientSession, TCPConnector

from bot.config import Network


async def session_for(url: str, network: Network, **options: Any) -> ClientSession:
    """It takes the company's proxy and authority."""
    tls = await asyncio.to_thread(network.tls)  # Reading the authorities would stall the loop.
    return ClientSession(connector=TCPConnector(ssl=tls), proxy=network.proxy_for(url), **options)
