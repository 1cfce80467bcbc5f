"""The part of a connection that people edit, checked the same way whichever door it came by."""

import re
from collections.abc import Callable, Mapping
from dataclasses import replace
from datetime import date
from typing import Any

from bot.faults import Refusal
from bot.rotation.model import Algorithm, Connection, Direction, Language, Protocol
from bot.rotation.names import fold
from bot.rotation.periods import parse_freezes, parse_windows

MAX_NAME = 120
MAX_CONTACTS = 20
MAX_NOTES = 100_000
_ATOM = r"[a-z0-9!#$%&'*+/=?^_`{|}~-]{1,64}"
ADDRESS = re.compile(
    rf"{_ATOM}(?:\.{_ATOM}){{0,8}}@(?:[a-z0-9-]{{1,63}}\.){{1,8}}[a-z0-9-]{{2,63}}"
)
_HOST = re.compile(r"[A-Za-z0-9_][\w.-]{0,252}|[0-9A-Fa-f:]{2,45}", re.ASCII)
# An account ends up in paths and URLs, so it may not climb out of a folder or pass for an option.
_ACCOUNT = re.compile(r"\w[\w.@+$\\ -]{0,127}")


def _label(value: object) -> str:
    text = " ".join(str(value or "").split())
    if len(text) > MAX_NAME or not text.isprintable():
        raise ValueError(text)
    return text


def _partner(value: object) -> str:
    if not fold(name := _label(value)):
        raise ValueError(name)
    return name


def _date(value: object) -> date:
    day = date.fromisoformat(str(value))
    if not 1990 <= day.year <= 2200:
        raise ValueError(day)
    return day


def _contacts(value: Any) -> tuple[str, ...]:
    addresses = tuple(dict.fromkeys(str(address).strip().lower() for address in value or ()))
    if len(addresses) > MAX_CONTACTS or not all(map(ADDRESS.fullmatch, addresses)):
        raise ValueError(addresses)
    return addresses


def _matching(pattern: re.Pattern[str]) -> Callable[[Any], str | None]:
    def read(value: Any) -> str | None:
        if value and not pattern.fullmatch(value):
            raise ValueError(value)
        return value or None

    return read


def _port(value: Any) -> int:
    port = int(value or 22)
    if not 0 < port < 65536:
        raise ValueError(port)
    return port


def _flag(value: object) -> bool:
    if value not in (True, False, None):
        raise ValueError(value)
    return bool(value)


def _periods(parse: Callable[[str | None], object]) -> Callable[[Any], str | None]:
    return lambda value: value if parse(value) else None


def _notes(value: object) -> str:
    if len(text := str(value or "")) > MAX_NOTES:
        raise ValueError(text)
    return text


EDITABLE: dict[str, Callable[[Any], Any]] = {
    "partner": _partner,
    "label": _label,
    "expires_on": _date,
    "contacts": _contacts,
    "language": lambda value: Language(value) if value else None,
    "protocol": lambda value: Protocol(value or Protocol.SFTP),
    "direction": lambda value: Direction(value or Direction.OUTBOUND),
    "host": _matching(_HOST),
    "port": _port,
    "account": _matching(_ACCOUNT),
    "algorithm": lambda value: Algorithm(value or Algorithm.RSA),
    "target": lambda value: _label(value) or None,
    "test": _flag,
    "window": _periods(parse_windows),
    "freeze": _periods(parse_freezes),
    "notes": _notes,
}


def read(fields: Mapping[str, Any]) -> dict[str, Any]:
    """Typed values for JSON or already typed ones. None gives a field its default back."""
    values = {}
    for field, value in fields.items():
        if field not in EDITABLE:
            raise Refusal("refusal.unknown_field", field=field, fields=list(EDITABLE))
        try:
            values[field] = EDITABLE[field](value)
        except TypeError, ValueError:
            shown = "; ".join(map(str, value)) if isinstance(value, list | tuple) else value or ""
            raise Refusal("refusal.bad_field", field=field, value=str(shown)[:200]) from None
    return values


def new_connection(fields: Mapping[str, Any]) -> Connection:
    for field in ("partner", "expires_on"):
        if not fields.get(field):
            raise Refusal("refusal.missing_field", field=field)
    return Connection(**read(fields))


def edited(connection: Connection, fields: Mapping[str, Any]) -> Connection:
    return replace(connection, **read(fields))


def changes(before: Connection, after: Connection) -> dict[str, Any]:
    values = {field: getattr(after, field) for field in EDITABLE}
    return {field: value for field, value in values.items() if value != getattr(before, field)}
