"""A `requests` session that takes the company's proxy and authority, and never waits for ever."""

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


def session(network: Network, timeout: float) -> requests.Session:
    """It speaks https alone."""
    http = requests.Session()
    http.adapters.clear()
    http.mount("https://", _Adapter(network, timeout))
    return http
