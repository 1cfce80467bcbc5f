"""An account whose accepted keys are a list of `authorized_keys` lines, wherever it is kept."""

import re
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass

from bot.faults import Refusal
from bot.keys.public import PublicKey
from bot.rotation.model import Connection, Operation
from bot.targets.contract import Change, NeedsPerson

Edit = Callable[[list[str]], list[str]]

# sshd(8), AUTHORIZED_KEYS FILE FORMAT: `[options] type base64 [comment]`.
_OPTION = re.compile(r'(?:[^\s",]|"(?:\\.|[^"\\])*+")++')
OPTIONS = re.compile(rf"{_OPTION.pattern}(?:,{_OPTION.pattern})*+")
_LINE = re.compile(
    rf"[ \t]*(?!#)(?:(?P<options>{OPTIONS.pattern})[ \t]+)??"
    r"(?P<key>(?:ssh|ecdsa|sk|rsa)-\S+[ \t]+AAAA(?:[A-Za-z0-9+/=]{4})+)(?!\S)"
)


@dataclass(frozen=True, slots=True)
class _Grant:
    key: PublicKey
    options: tuple[str, ...]


def _grant(line: str) -> _Grant | None:
    if not (found := _LINE.match(line)):
        return None
    options = tuple(_OPTION.findall(found["options"] or ""))
    try:
        return _Grant(PublicKey.from_line(found["key"]), options)
    except ValueError:
        return None


def _grants(lines: Iterable[str]) -> list[_Grant]:
    return [*filter(None, map(_grant, lines))]


def keys_in(lines: Iterable[str]) -> list[PublicKey]:
    return [*dict.fromkeys(grant.key for grant in _grants(lines))]


def _keys(lines: Iterable[str]) -> set[PublicKey]:
    return set(keys_in(lines))


def shows(keys: set[PublicKey], operation: Operation, change: Change) -> bool:
    """Are these the keys of an account on which that operation is over?"""
    match operation:
        case Operation.INSTALL:
            return change.new in keys
        case Operation.ROLLBACK:
            return change.new not in keys and (change.old in keys if change.old else bool(keys))
        case Operation.RETIRE if change.old is None:
            return keys == {change.new}
        case Operation.RETIRE:
            return change.new in keys and keys.isdisjoint(change.former)


def _without(lines: list[str], *keys: PublicKey) -> list[str]:
    return [line for line in lines if _keys([line]).isdisjoint(keys)]


def _name(option: str) -> str:
    return option.partition("=")[0].lower()


class KeyList(ABC):
    """A platform of this kind supplies `read` and `edit`, and gets the operations."""

    options = ""  # Put on each line that we add.

    @abstractmethod
    async def read(self, connection: Connection) -> list[str]: ...

    @abstractmethod
    async def edit(self, connection: Connection, edit: Edit) -> None:
        """Replace the lines with `edit(lines)`, if those differ."""

    async def install(self, change: Change) -> None:
        def add(lines: list[str]) -> list[str]:
            if change.new in _keys(lines):
                return lines
            return lines + self._lines(change.new, change, _limits_of_old_key(lines, change))

        await self.edit(change.connection, add)

    async def rollback(self, change: Change) -> None:
        def undo(lines: list[str]) -> list[str]:
            kept = _without(lines, change.new)
            limits = [grant.options for grant in _grants(lines) if grant.key == change.new]
            if change.old and change.old not in _keys(kept):
                if not limits:  # Neither key is there: someone else has been at work.
                    raise NeedsPerson
                return kept + self._lines(change.old, change, limits)
            if limits and not _keys(kept):  # The partner would be locked out.
                raise NeedsPerson
            return kept

        await self.edit(change.connection, undo)

    async def retire(self, change: Change) -> None:
        def remove(lines: list[str]) -> list[str]:
            if change.new not in _keys(lines):
                raise Refusal("target.new_key_absent", place=change.connection.account or "")
            kept = _without(lines, *change.former)
            if change.old is None and _keys(kept) != {change.new}:
                raise NeedsPerson  # Which of the others is the old key, we never saw.
            return kept

        await self.edit(change.connection, remove)

    async def in_effect(self, operation: Operation, change: Change) -> bool | None:
        return shows(_keys(await self.read(change.connection)), operation, change)

    async def installed(self, connection: Connection) -> list[PublicKey] | None:
        return keys_in(await self.read(connection))

    def _lines(self, key: PublicKey, change: Change, limits: list[tuple[str, ...]]) -> list[str]:
        lines = []
        for inherited in limits:
            names = {*map(_name, inherited)}
            ours = [one for one in _OPTION.findall(self.options) if _name(one) not in names]
            lines.append(f"{','.join([*ours, *inherited])} {key.line} {change.reference}".lstrip())
        return lines


def _limits_of_old_key(lines: list[str], change: Change) -> list[tuple[str, ...]]:
    """A new key must not escape the `from=` or `command=` that held the old one."""
    grants = [one for one in _grants(lines) if "cert-authority" not in map(_name, one.options)]
    known = [grant for grant in grants if grant.key == change.old]
    limits = {
        tuple(option for option in grant.options if _name(option) != "expiry-time"): None
        for grant in known or grants
    }
    if len(limits) > 1 and not known:
        raise NeedsPerson
    return [*limits] or [()]
