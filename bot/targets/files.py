"""Files on this machine or on an SFTP server, replaced whole or not at all."""

import asyncio
import contextlib
import os
import secrets
import shutil
import stat
import tempfile
from collections.abc import AsyncIterator, Iterator
from pathlib import Path, PurePosixPath
from typing import cast

import asyncssh

from bot import paths
from bot.config import AuthorizedKeysTarget
from bot.faults import Refusal, Rejected, Unavailable
from bot.targets.contract import OutcomeUnknown

TIMEOUT = 60
_SFTP_CUT = asyncssh.SFTPConnectionLost | asyncssh.SFTPNoConnection


@contextlib.contextmanager
def rejecting_os_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise Rejected(str(error)) from error


@contextlib.contextmanager
def _draft(like: Path, content: bytes) -> Iterator[Path]:
    """A finished file beside `like`, with its owner, mode, ACL and security label."""
    handle, name = tempfile.mkstemp(prefix=".releve-", dir=like.parent)
    try:
        with os.fdopen(handle, "wb") as file:
            model = like.stat()
            try:
                os.fchown(handle, model.st_uid, model.st_gid)
            except PermissionError:
                raise Refusal("target.cannot_keep_owner", path=str(like)) from None
            shutil.copystat(like, name)
            file.write(content)
            file.flush()
            os.utime(handle)
            os.fsync(handle)
        yield Path(name)
    finally:
        Path(name).unlink(missing_ok=True)


def write(path: Path, content: bytes, *, like: Path | None = None) -> None:
    with _draft(like or path, content) as draft:
        draft.replace(path)
    try:
        folder = os.open(path.parent, os.O_RDONLY)
        try:
            os.fsync(folder)  # Or a power cut could undo what the journal says is done.
        finally:
            os.close(folder)
    except OSError as error:
        raise OutcomeUnknown(str(error)) from error


def rehearse(path: Path) -> None:
    """All of `write` but the last step."""
    with _draft(path, b""):
        pass


class LocalFiles:
    async def tail(self, path: str, size: int) -> bytes | None:
        """The last `size` bytes. None if there is no such file."""

        def read() -> bytes | None:
            if not paths.is_file(Path(path)):  # Opening a named pipe would never return.
                return None
            with Path(path).open("rb") as file:
                file.seek(max(0, file.seek(0, os.SEEK_END) - size))
                return file.read(size)

        return await asyncio.to_thread(read)

    async def is_foreign_link(self, path: str) -> bool:
        found = await asyncio.to_thread(os.lstat, path)
        return stat.S_ISLNK(found.st_mode) and found.st_uid not in (0, os.geteuid())

    async def write(self, path: str, content: bytes) -> None:
        await asyncio.to_thread(lambda: write(Path(path).resolve(), content))

    async def rehearse(self, path: str) -> None:
        await asyncio.to_thread(lambda: rehearse(Path(path).resolve()))


class RemoteFiles:
    def __init__(self, sftp: asyncssh.SFTPClient) -> None:
        self._sftp = sftp
        self.renaming = False

    async def tail(self, path: str, size: int) -> bytes | None:
        with contextlib.suppress(asyncssh.SFTPNoSuchFile):
            async with self._sftp.open(path, "rb") as file:
                start = max(0, ((await file.stat()).size or 0) - size)
                return cast(bytes, await file.read(offset=start))
        return None

    async def is_foreign_link(self, path: str) -> bool:
        found = await self._sftp.lstat(path)
        return stat.S_ISLNK(found.permissions or 0) and found.uid != 0

    async def write(self, path: str, content: bytes) -> None:
        path = await self._sftp.realpath(path)
        async with self._draft(path, content) as draft:
            self.renaming = True
            await self._sftp.posix_rename(draft, path)  # SFTP's own rename cannot overwrite.

    async def rehearse(self, path: str) -> None:
        async with self._draft(await self._sftp.realpath(path), b""):
            pass

    @contextlib.asynccontextmanager
    async def _draft(self, like: str, content: bytes) -> AsyncIterator[str]:
        name = str(PurePosixPath(like).with_name(f".releve-{secrets.token_hex(8)}"))
        model = await self._sftp.stat(like)
        try:
            async with self._sftp.open(name, "xb", asyncssh.SFTPAttrs(permissions=0o600)) as file:
                await file.write(content)
                await file.chmod(stat.S_IMODE(model.permissions or 0o600))
                try:
                    await file.setstat(asyncssh.SFTPAttrs(uid=model.uid, gid=model.gid))
                except asyncssh.SFTPPermissionDenied:
                    raise Refusal("target.cannot_keep_owner", path=like) from None
                with contextlib.suppress(asyncssh.SFTPOpUnsupported):
                    await file.fsync()
            yield name
        finally:
            with contextlib.suppress(asyncssh.Error, OSError):
                await asyncio.wait_for(self._sftp.remove(name), 2)


Files = LocalFiles | RemoteFiles


@contextlib.asynccontextmanager
async def files_of(server: AuthorizedKeysTarget) -> AsyncIterator[Files]:
    """Turns whatever goes wrong inside into the contract's failures."""
    if server.host is None:
        with rejecting_os_errors():
            yield LocalFiles()
        return
    options, files = await asyncio.to_thread(_login, server), None
    try:
        async with (
            asyncio.timeout(TIMEOUT),
            asyncssh.connect(server.host, server.port, config=None, options=options) as ssh,
            ssh.start_sftp_client() as sftp,
        ):
            yield (files := RemoteFiles(sftp))
    except asyncssh.HostKeyNotVerifiable:
        raise Refusal("target.other_host_key", host=server.host) from None
    except (OSError, asyncssh.Error) as error:
        cause = f"{server.host}: {str(error) or type(error).__name__}"
        cut = isinstance(error, OSError | asyncssh.ConnectionLost | _SFTP_CUT)
        if files and files.renaming and (cut or isinstance(error, asyncssh.DisconnectError)):
            raise OutcomeUnknown(cause) from error
        raise (Unavailable if cut else Rejected)(cause) from error


def _login(server: AuthorizedKeysTarget) -> asyncssh.SSHClientConnectionOptions:
    assert server.key_file and server.host_key
    try:
        key = asyncssh.read_private_key(server.key_file)
        host_key = asyncssh.import_public_key(server.host_key)
    except (OSError, asyncssh.KeyImportError) as error:
        raise Refusal("target.bad_login", path=str(server.key_file), cause=str(error)) from None
    return asyncssh.SSHClientConnectionOptions(
        config=None,
        username=server.username,
        client_keys=[key],
        preferred_auth="publickey",
        agent_path=None,
        known_hosts=([host_key], [], []),
    )
