"""A service's stand-in: an HTTP server on a free loopback port, for as long as it is entered."""

from abc import ABC, abstractmethod
from typing import Self

from aiohttp import web


class StandIn(ABC):
    url = ""
    largest_request: int  # In bytes.

    @abstractmethod
    def routes(self) -> list[web.RouteDef]: ...

    async def __aenter__(self) -> Self:
        app = web.Application(client_max_size=self.largest_request)
        app.add_routes(self.routes())
        self._runner = web.AppRunner(
            app, access_log=None, handler_cancellation=True, shutdown_timeout=0.05
        )
        await self._runner.setup()
        await web.TCPSite(self._runner, "127.0.0.1", 0).start()
        self.url = f"http://127.0.0.1:{self._runner.addresses[0][1]}"
        return self

    async def __aexit__(self, *_: object) -> None:
        await self._runner.cleanup()
