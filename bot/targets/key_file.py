"""The private key file of a transfer job. What it held stays beside it until retirement."""

import asyncio
import glob
import re
import stat
from collections.abc import Callable
from pathlib import Path

from bot import paths
from bot.config import KeyFileTarget, fill
from bot.faults import Refusal
from bot.keys.private import KeyPair
from bot.keys.public import PublicKey
from bot.rotation.model import Connection, Operation
from bot.targets import files
from bot.targets.contract import Change, NeedsPerson

_PRIVATE_KEY = re.compile(rb"-----BEGIN [A-Z ]*PRIVATE KEY-----")


class KeyFile:
    def __init__(self, settings: KeyFileTarget) -> None:
        self._settings = settings

    async def install(self, change: Change) -> None:
        await self._on_disk(change.connection, lambda job: job.install(change))

    async def rollback(self, change: Change) -> None:
        await self._on_disk(change.connection, lambda job: job.rollback(change))

    async def retire(self, change: Change) -> None:
        await self._on_disk(change.connection, lambda job: job.retire(change))

    async def in_effect(self, operation: Operation, change: Change) -> bool | None:
        return await self._on_disk(change.connection, lambda job: job.in_effect(operation, change))

    async def installed(self, connection: Connection) -> list[PublicKey] | None:
        return None

    async def used(self, change: Change) -> bool | None:
        return None

    async def check(self, connection: Connection) -> None:
        await self._on_disk(connection, _JobKey.check)

    async def _on_disk[T](self, connection: Connection, step: Callable[[_JobKey], T]) -> T:
        path = fill(str(self._settings.path), connection)
        with files.rejecting_os_errors():
            return await asyncio.to_thread(lambda: step(_JobKey(path, self._settings.format)))


class _JobKey:
    def __init__(self, path: str, form: str) -> None:
        self._private = Path(path).resolve()
        self._form = form
        # Creating it would pass a mistyped path for an activation, while the job kept its old key.
        if not paths.is_file(self._private):
            raise Refusal("target.no_key_file", path=path)
        # OpenSSH offers the key in FILE.pub, and gives up if FILE holds another.
        public = Path(f"{path}.pub").resolve()
        self._paths = [self._private, public] if paths.is_file(public) else [self._private]

    def check(self) -> None:
        content = self._private.read_bytes()
        if content.strip() and not _PRIVATE_KEY.search(content):
            raise Refusal("target.not_a_key_file", path=str(self._private))
        if self._private.stat().st_mode & stat.S_IROTH:
            raise Refusal("target.readable_by_all", path=str(self._private))
        for path in self._paths:
            files.rehearse(path)

    def install(self, change: Change) -> None:
        self.check()
        new = self._contents(change.new_pair)
        stale = [path for path in self._paths if path.read_bytes() != new[path]]
        for path in stale:
            files.write(_way_back(path, change), path.read_bytes(), like=path)
        for path in stale:
            files.write(path, new[path])

    def rollback(self, change: Change) -> None:
        new = self._contents(change.new_pair)
        for path in self._paths:
            if paths.exists(kept := _way_back(path, change)):
                files.write(path, kept.read_bytes())
                kept.unlink()
            elif path.read_bytes() == new[path]:
                if change.old_pair is None:
                    raise NeedsPerson
                files.write(path, self._contents(change.old_pair)[path])

    def retire(self, change: Change) -> None:
        if not any(self._hold(change)):
            raise Refusal("target.new_key_absent", place=str(self._private))
        for kept in self._ways_back():
            kept.unlink()

    def in_effect(self, operation: Operation, change: Change) -> bool:
        holding = self._hold(change)
        match operation:
            case Operation.INSTALL:
                return all(holding)
            case Operation.ROLLBACK:
                return not any(holding) and not paths.exists(_way_back(self._private, change))
            case Operation.RETIRE:
                return any(holding) and not self._ways_back()

    def _hold(self, change: Change) -> list[bool]:
        new = self._contents(change.new_pair)
        return [path.read_bytes() == new[path] for path in self._paths]

    def _contents(self, pair: KeyPair | None) -> dict[Path, bytes]:
        if pair is None:
            raise NeedsPerson
        private = pair.pem() if self._form == "pem" else pair.private
        return dict(zip(self._paths, (private, f"{pair.public.line}\n".encode()), strict=False))

    def _ways_back(self) -> list[Path]:
        """Earlier rotations' too: one that was overtaken never retired its own."""
        return [
            kept
            for path in self._paths
            for kept in path.parent.glob(f"{glob.escape(path.name)}.before-RLV-*")
        ]


def _way_back(path: Path, change: Change) -> Path:
    return path.with_name(f"{path.name}.before-{change.reference}")
