"""The usual faults of a connection, which each library words its own way and in English."""

import re

from bot.locales.texts import Texts

_USUAL = {
    "unknown_host": "Name or service not known|in name resolution|No address associated|DNSError",
    "not_tls": "WRONG_VERSION_NUMBER",
    "no_starttls": "STARTTLS extension not supported",
    "no_login": "AUTH extension is not supported",
    "credentials": "AUTHENTICATIONFAILED|HTTP 401|token is refused",
    "port_taken": "Address already in use",
    "unreachable": r"Connect call failed|Connection refused|(ClientConnector|\(Connection)Error",
    "timeout": "^timeout$|TimeoutError|[Tt]imed out",
}


def plain(cause: str, t: Texts) -> str:
    """Any other is left as it came, since a server's own words are what its provider asks for."""
    for name, signs in _USUAL.items():
        if re.search(signs, cause):
            server = re.match(r"[\w.-]+:\d+\b", cause)
            return t(f"cause.{name}") + (f" ({server[0]})" if server else "")
    return cause.rstrip(".")
