"""The web server: health, metrics and the approval page."""

import asyncio
import logging
from collections.abc import Sequence

from aiohttp import web
from aiohttp.http import HttpProcessingError
from prometheus_client import CONTENT_TYPE_LATEST

from bot.config import Web
from bot.faults import Unavailable
from bot.store.database import Store
from bot.supervision import Loop
from bot.web import health, metrics
from bot.web.approval import ApprovalPage

log = logging.getLogger(__name__)
_TURN_SECONDS = 60
_HEADERS = {
    "Cache-Control": "no-store",
    "Referrer-Policy": "no-referrer",  # The approval page's address holds a token.
    "Content-Security-Policy": (
        "default-src 'none'; style-src 'unsafe-inline'; form-action 'self'; "
        "frame-ancestors 'none'; base-uri 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "X-Robots-Tag": "noindex, nofollow",
    "Server": "releve",
}


def _is_our_fault(record: logging.LogRecord) -> bool:
    """A malformed request's error quotes any piece of it, where no filter would know a token."""
    return not (record.exc_info and isinstance(record.exc_info[1], HttpProcessingError))


log.addFilter(_is_our_fault)


class Server:
    def __init__(self, store: Store, settings: Web, loops: Sequence[Loop]) -> None:
        self._store = store
        self._settings = settings
        self._loops = loops
        self._census = metrics.Census()
        self._runner: web.AppRunner | None = None

    async def turn(self) -> None:
        if self._runner:
            await asyncio.sleep(_TURN_SECONDS)
        else:
            await self._listen()

    async def _listen(self) -> None:
        app, page = web.Application(client_max_size=4096), ApprovalPage(self._store)
        app.router.add_get("/healthz", self._health)
        app.router.add_get("/metrics", self._metrics)
        app.router.add_get("/approve/{token:.*}", page.handle)
        app.router.add_post("/approve/{token:.*}", page.handle)
        app.on_response_prepare.append(_add_headers)
        runner = web.AppRunner(app, access_log=None, logger=log, shutdown_timeout=1)
        await runner.setup()
        host, port = self._settings.host, self._settings.port
        try:
            await web.TCPSite(runner, host, port).start()
        except OSError as error:
            await runner.cleanup()
            raise Unavailable(f"{host}:{port}: {error.strerror}") from None
        self._runner = runner

    async def close(self) -> None:
        if self._runner:
            await self._runner.cleanup()

    async def _health(self, _: web.Request) -> web.Response:
        report = health.report(self._loops)
        return web.json_response(report, status=200 if report["ok"] else 503)

    async def _metrics(self, _: web.Request) -> web.Response:
        body = await self._store.look(metrics.exposition, self._loops, self._census)
        return web.Response(body=body, headers={"Content-Type": CONTENT_TYPE_LATEST})


async def _add_headers(_: web.Request, response: web.StreamResponse) -> None:
    response.headers.update(_HEADERS)
