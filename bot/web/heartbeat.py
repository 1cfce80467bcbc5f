"""A call to an outside monitor, which notices when the calls stop."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass

import aiohttp
from pydantic import SecretStr

from bot.async_http import session_for
from bot.config import Network
from bot.faults import Unavailable
from bot.supervision import Loop
from bot.web.health import is_well

log = logging.getLogger(__name__)
SECONDS = 60.0


@dataclass(frozen=True)
class Heartbeat:
    url: SecretStr
    network: Network
    loops: Sequence[Loop]

    async def turn(self) -> None:
        """Silent during any outage, which may be of the channel that would report it."""
        await asyncio.sleep(SECONDS)  # First, or a daemon that crashes at each start would beat.
        if all(map(is_well, self.loops)):
            try:
                await beat(self.url, self.network)
            except Unavailable as error:  # The monitor raises that alarm itself.
                log.warning("heartbeat failed", extra={"cause": str(error)})


async def beat(secret_url: SecretStr, network: Network) -> None:
    url = secret_url.get_secret_value()
    try:
        async with (
            await session_for(url, network, timeout=aiohttp.ClientTimeout(10)) as client,
            client.get(url) as answer,
        ):
            if not answer.ok:
                raise Unavailable(f"HTTP {answer.status}")
    except (aiohttp.ClientError, TimeoutError, ValueError) as error:
        raise Unavailable(type(error).__name__) from None  # Its text quotes the URL.
