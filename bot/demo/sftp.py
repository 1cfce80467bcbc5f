"""A real SFTP server on a free loopback port: a partner's, or ours for a partner to log in to."""

from collections import defaultdict
from pathlib import Path
from typing import Any, Self

import asyncssh

from bot.keys.private import generate
from bot.keys.public import PublicKey
from bot.rotation.model import Algorithm

HOST = "127.0.0.1"


class SftpServer:
    """`async with SftpServer(folder) as server`, then `server.accepted[account].add(key)`.

    `authorized_keys` is a path, in which `{account}` is filled in, read again at each login.
    `options` go to `asyncssh.listen`.
    """

    def __init__(
        self,
        folder: Path,
        *,
        authorized_keys: Path | None = None,
        log_file: Path | None = None,
        **options: Any,
    ) -> None:
        self.folder = folder
        self.host = HOST
        self.port = 0
        self.accepted: defaultdict[str, set[PublicKey]] = defaultdict(set)
        self.logins: list[tuple[str, PublicKey]] = []
        self._authorized_keys = authorized_keys
        self._log_file = log_file
        self._options = options
        self._host_pair = generate(Algorithm.ED25519)
        self.host_key = self._host_pair.public

    async def __aenter__(self) -> Self:
        self.folder.mkdir(parents=True, exist_ok=True)
        self._listener = await asyncssh.listen(
            HOST,
            self.port,
            server_factory=lambda: _Door(self),
            server_host_keys=[asyncssh.import_private_key(self._host_pair.private)],
            sftp_factory=lambda channel: asyncssh.SFTPServer(channel, bytes(self.folder)),
            config=None,
            gss_host=None,
            **self._options,
        )
        self.port = self._listener.get_port()
        return self

    async def __aexit__(self, *_: object) -> None:
        self._listener.close()
        await self._listener.wait_closed()

    def accepts(self, account: str, key: PublicKey) -> bool:
        if self._authorized_keys is None:
            return key in self.accepted[account]
        path = Path(str(self._authorized_keys).replace("{account}", account))
        lines = path.read_text().splitlines() if path.exists() else []
        return any(key.line in line and not line.startswith("#") for line in lines)

    def note_login(self, account: str, key: PublicKey, port: int) -> None:
        self.logins.append((account, key))
        if self._log_file:
            kind = next(kind for kind in Algorithm if kind in key.algorithm).upper()
            login = f"{account} from {HOST} port {port} ssh2: {kind} {key.fingerprint}"
            with self._log_file.open("a") as log:
                log.write(f"Accepted publickey for {login}\n")


class _Door(asyncssh.SSHServer):
    def __init__(self, server: SftpServer) -> None:
        self._server = server

    def connection_made(self, conn: asyncssh.SSHServerConnection) -> None:
        self._port: int = conn.get_extra_info("peername")[1]

    def public_key_auth_supported(self) -> bool:
        return True

    def validate_public_key(self, username: str, key: asyncssh.SSHKey) -> bool:
        self._offer = username, PublicKey(key.get_algorithm(), key.public_data)
        return self._server.accepts(*self._offer)

    def auth_completed(self) -> None:
        self._server.note_login(*self._offer, self._port)
