"""Telling systemd that the daemon is ready, and for as long as it is true, alive: sd_notify(3)."""

import asyncio
import os
import socket
from collections.abc import Sequence

from bot.faults import Unavailable
from bot.supervision import Loop

_LONGEST_SECONDS = 30


class Watchdog:
    def __init__(self, loops: Sequence[Loop]) -> None:
        self._loops = loops
        self._ready = False
        self._address = os.environ.get("NOTIFY_SOCKET")
        period = int(os.environ.get("WATCHDOG_USEC", 0)) / 1e6
        self._seconds = min(period / 3, _LONGEST_SECONDS) or _LONGEST_SECONDS

    async def turn(self) -> None:
        """A service that is down starves nothing, since a restart would not bring it back."""
        if not self._ready:
            self._notify("READY=1")
            self._ready = True
        if stuck := [loop.name for loop in self._loops if loop.stuck]:
            raise Unavailable(f"stuck: {', '.join(stuck)}")  # So that people hear of it too.
        self._notify("WATCHDOG=1")
        await asyncio.sleep(self._seconds)

    async def close(self) -> None:
        self._notify("STOPPING=1")

    def _notify(self, state: str) -> None:
        if address := self._address:
            with socket.socket(socket.AF_UNIX, socket.SOCK_DGRAM) as channel:
                channel.setblocking(False)
                channel.sendto(state.encode(), "\0" + address[1:] if address[0] == "@" else address)
