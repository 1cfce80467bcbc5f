"""An OpenSSH `authorized_keys` file, on this machine or over SFTP."""

import asyncio
import re
from pathlib import PurePosixPath

from bot.config import AuthorizedKeysTarget, fill
from bot.faults import Refusal
from bot.rotation.model import Connection
from bot.targets.contract import Change
from bot.targets.files import Files, files_of
from bot.targets.key_list import OPTIONS, Edit, KeyList

MAX_FILE = 2**18
LOG_TAIL = 2**24
# A whole line, with or without syslog's prefix: sshd also logs the names that strangers try.
_LOGIN = re.compile(
    r"(?:(?:(?!: ).)* sshd(?:-session)?\[\d+\]: )?"
    r"Accepted publickey for (.+) from \S+ port \d+ ssh2: [\w-]+ (SHA256:[\w+/]{43})\r?"
)


class AuthorizedKeys(KeyList):
    def __init__(self, settings: AuthorizedKeysTarget) -> None:
        self._settings = settings
        self.options = settings.options or ""
        if self.options and not (OPTIONS.fullmatch(self.options) and self.options.isprintable()):
            raise Refusal("target.bad_options", options=self.options)

    async def read(self, connection: Connection) -> list[str]:
        async with files_of(self._settings) as files:
            return await _lines(files, fill(self._settings.path, connection))

    async def edit(self, connection: Connection, edit: Edit) -> None:
        path = fill(self._settings.path, connection)
        async with files_of(self._settings) as files:
            before = await _lines(files, path)
            if (after := edit(before)) != before:
                await files.write(path, "".join(f"{line}\n" for line in after).encode("latin-1"))

    async def used(self, change: Change) -> bool | None:
        """Only the latest login counts: a partner may try the new key, and go on with the old."""
        if self._settings.log_file is None:
            return None
        path = fill(self._settings.log_file, change.connection)
        async with files_of(self._settings) as files:
            latest = await asyncio.to_thread(_latest_key, await _log(files, path), change)
            if latest is None and (rotated := await files.tail(f"{path}.1", LOG_TAIL)):
                latest = await asyncio.to_thread(_latest_key, rotated, change)
        return latest == change.new.fingerprint if latest else None

    async def check(self, connection: Connection) -> None:
        path = fill(self._settings.path, connection)
        async with files_of(self._settings) as files:
            await _lines(files, path)
            await files.rehearse(path)
            if self._settings.log_file:
                await _log(files, fill(self._settings.log_file, connection), size=1)


async def _lines(files: Files, path: str) -> list[str]:
    content = await files.tail(path, MAX_FILE + 1)
    if content is None:
        raise Refusal("target.no_authorized_keys", path=path)
    if len(content) > MAX_FILE:
        raise Refusal("target.too_large", path=path, kib=MAX_FILE // 1024)
    # A partner who can write in their home could point it at another account's keys.
    for step in map(str, (path, *PurePosixPath(path).parents)):
        if await files.is_foreign_link(step):
            raise Refusal("target.foreign_link", path=step)
    # Latin-1 gives every byte back as it came, whatever the comments' encoding.
    return content.decode("latin-1").removesuffix("\n").split("\n") if content else []


async def _log(files: Files, path: str, size: int = LOG_TAIL) -> bytes:
    if (content := await files.tail(path, size)) is None:
        raise Refusal("target.no_log", path=path)
    return content


def _latest_key(log: bytes, change: Change) -> str | None:
    theirs = {key.fingerprint for key in (change.new, *change.former)}
    for line in reversed(log.split(b"\n")):
        if b"Accepted publickey" in line and (
            login := _LOGIN.fullmatch(line.decode(errors="replace"))
        ):
            account, key = login.groups()
            if change.connection.account in (None, account) and (key in theirs or not change.old):
                return key
    return None
