"""The team's own program: the operation is its last argument, and the facts come on its input."""

import asyncio
import contextlib
import json
import os
import re
import signal
from enum import IntEnum

from pydantic import BaseModel, ValidationError

from bot.config import PREFIX, CommandTarget
from bot.faults import Rejected, Unavailable
from bot.keys.private import KeyPair
from bot.keys.public import PublicKey
from bot.keys.redact import REMOVED, redact
from bot.rotation.model import Connection, Operation
from bot.targets.contract import Change, NeedsPerson, OutcomeUnknown
from bot.targets.key_list import keys_in, shows

_KEPT_OUTPUT = 2**18
_OURS = (PREFIX, "CREDENTIALS_DIRECTORY", "NOTIFY_SOCKET", "WATCHDOG_", "ANTHROPIC_")
_BASE64 = re.compile(r"[A-Za-z0-9+/=]{8,}")


class Exit(IntEnum):
    """Not 1 or 2, which a program gives when it crashes halfway."""

    DONE = 0
    FAILED = 10
    TRY_LATER = 11
    BY_HAND = 12


class _Status(BaseModel):
    keys: list[str] | None = None
    last_login: str | None = None


class Command:
    def __init__(self, settings: CommandTarget) -> None:
        self._settings = settings

    async def install(self, change: Change) -> None:
        await self._run(Operation.INSTALL, _facts(change), change.new_pair)

    async def rollback(self, change: Change) -> None:
        await self._run(Operation.ROLLBACK, _facts(change), change.old_pair)

    async def retire(self, change: Change) -> None:
        await self._run(Operation.RETIRE, _facts(change))

    async def in_effect(self, operation: Operation, change: Change) -> bool | None:
        if operation is Operation.RETIRE and not change.connection.inbound:
            return None  # The key in use says nothing of the copies that are left.
        keys = await self.installed(change.connection)
        return None if keys is None else shows(set(keys), operation, change)

    async def installed(self, connection: Connection) -> list[PublicKey] | None:
        lines = (await self._status(connection)).keys
        return None if lines is None else keys_in(lines)

    async def used(self, change: Change) -> bool | None:
        latest = (await self._status(change.connection)).last_login
        return latest == change.new.fingerprint if latest else None

    async def check(self, connection: Connection) -> None:
        await self._status(connection)

    async def _status(self, connection: Connection) -> _Status:
        try:
            output = await self._run("status", _about(connection))
            return _Status.model_validate_json(output.strip() or "{}")
        except NeedsPerson:
            return _Status()
        except ValidationError as error:
            raise Rejected(f"status: {error.errors()[0]['msg']}") from None

    async def _run(self, verb: str, facts: dict[str, object], pair: KeyPair | None = None) -> bytes:
        if pair:
            facts |= {"private_key": pair.private.decode(), "private_key_pem": pair.pem().decode()}
        seconds = self._settings.timeout_seconds
        try:
            code, child = await _execute([*self._settings.command, verb], facts, seconds)
        except TimeoutError:
            raise OutcomeUnknown(f"{verb}: timeout, {seconds:g} s") from None
        except OSError as error:
            raise Rejected(str(error)) from None
        said = f"{verb}: exit {code} {_last_words(child.output[2], pair)}".strip()
        match code:
            case Exit.DONE:
                return child.output[1]
            case Exit.FAILED:
                raise Rejected(said)
            case Exit.TRY_LATER:
                raise Unavailable(said)
            case Exit.BY_HAND:
                raise NeedsPerson
        raise OutcomeUnknown(said)


def _about(connection: Connection) -> dict[str, object]:
    fields = ("name", "partner", "label", "direction", "host", "port", "account", "test")
    return {field: getattr(connection, field) for field in fields}


def _facts(change: Change) -> dict[str, object]:
    return _about(change.connection) | {
        "reference": change.reference,
        "new_key": change.new.line,
        "new_fingerprint": change.new.fingerprint,
        "old_key": change.old and change.old.line,
        "former_keys": [key.line for key in change.former],
    }


def _last_words(stderr: bytes, pair: KeyPair | None) -> str:
    """A program may print what it was given: whole, in pieces, or encoded again."""
    line = redact(stderr.decode(errors="replace")).strip().rpartition("\n")[2]
    if pair is None:
        return line
    secret = (pair.private + pair.pem()).decode().replace("\n", "")

    def harmless(word: str) -> bool:
        pieces = (word[at : at + 8] for at in range(len(word) - 7))
        return len(word) < 40 and not any(piece in secret for piece in pieces)

    return _BASE64.sub(lambda run: run[0] if harmless(run[0]) else REMOVED, line)


class _Child(asyncio.SubprocessProtocol):
    """`Process.communicate` keeps all output, and waits for whatever the program left running."""

    def __init__(self) -> None:
        self.output = {1: b"", 2: b""}
        self.exited = asyncio.Event()
        self.drained = asyncio.Event()

    def pipe_data_received(self, fd: int, data: bytes) -> None:
        self.output[fd] = (self.output[fd] + data)[-_KEPT_OUTPUT:]

    def process_exited(self) -> None:
        self.exited.set()

    def connection_lost(self, exc: Exception | None) -> None:
        self.drained.set()


async def _execute(
    command: list[str], facts: dict[str, object], seconds: float
) -> tuple[int | None, _Child]:
    environment = {k: v for k, v in os.environ.items() if not k.upper().startswith(_OURS)}
    process, child = await asyncio.get_running_loop().subprocess_exec(
        _Child, *command, env=environment, start_new_session=True
    )
    try:
        stdin = process.get_pipe_transport(0)
        assert isinstance(stdin, asyncio.WriteTransport)
        stdin.write(json.dumps(facts).encode() + b"\n")
        stdin.close()
        await asyncio.wait_for(child.exited.wait(), seconds)
        with contextlib.suppress(TimeoutError):
            await asyncio.wait_for(child.drained.wait(), 0.5)
        return process.get_returncode(), child
    finally:
        if not child.exited.is_set():  # Too slow, or the daemon is stopping.
            with contextlib.suppress(ProcessLookupError, PermissionError, TimeoutError):
                os.killpg(process.get_pid(), signal.SIGKILL)
                await asyncio.wait_for(child.exited.wait(), 1)
        process.close()
