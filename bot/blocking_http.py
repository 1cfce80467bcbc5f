"""For the libraries that are built on `requests`: pyairtable, msal and google-auth."""

import asyncio
import threading
from collections.abc import Callable
from concurrent.futures import Future
from typing import Any

import requests
from requests.adapters import HTTPAdapter

from bot.config import Network


class _Adapter(HTTPAdapter):
    def __init__(self, network: Network, timeout: float) -> None:
        super().__init__()
        self._network, self._tls, self._timeout = network, network.tls(), timeout

    def build_connection_pool_key_attributes(self, *args: Any, **kw: Any) -> Any:
        host, pool = super().build_connection_pool_key_attributes(*args, **kw)
        return host, {**pool, "ssl_context": self._tls}

    def send(self, request: requests.PreparedRequest, *args: Any, **kw: Any) -> requests.Response:
        proxy = self._network.proxy_for(request.url or "")
        kw |= {"timeout": self._timeout, "proxies": {"all": proxy} if proxy else {}}
        return super().send(request, *args, **kw)


def configured(session: requests.Session, network: Network, timeout: float) -> requests.Session:
    """It takes the company's proxy and authority, and never waits for ever."""
    session.trust_env = False
    adapter = _Adapter(network, timeout)
    for scheme in "http://", "https://":
        session.mount(scheme, adapter)
    return session


async def on_a_thread[T](call: Callable[[], T]) -> T:
    """Not the loop's executor, which would hold up the exit until a hung request timed out."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(call())
        except Exception as error:
            outcome.set_exception(error)

    threading.Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)
