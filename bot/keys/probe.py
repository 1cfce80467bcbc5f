"""A real SFTP login, with one key and nothing else."""

import asyncio

import asyncssh
from asyncssh.public_key import get_default_public_key_algs

from bot.keys.private import KeyPair
from bot.keys.public import PublicKey
from bot.rotation.logins import Attempt, Login
from bot.rotation.model import Connection

TIMEOUT = 20


class _HostKeyCheck(asyncssh.SSHClient):
    def __init__(self, expected: str | None) -> None:
        self.expected = expected
        self.seen: str | None = None

    def validate_host_public_key(
        self, host: str, addr: str, port: int, key: asyncssh.SSHKey
    ) -> bool:
        self.seen = PublicKey.from_line(key.export_public_key().decode()).line
        return self.expected in (None, self.seen)


async def try_login(connection: Connection, pair: KeyPair, host_key: str | None) -> Attempt:
    check = _HostKeyCheck(host_key)
    key = await asyncio.to_thread(asyncssh.import_private_key, pair.private)
    authenticated = False
    try:
        async with (
            asyncio.timeout(TIMEOUT),
            asyncssh.connect(
                connection.host or "",
                connection.port,
                username=connection.account,
                client_keys=[key],
                preferred_auth="publickey",
                agent_path=None,
                config=None,
                known_hosts=([], [], []),
                server_host_key_algs=_host_key_algorithms(host_key),
                client_factory=lambda: check,
            ) as ssh,
        ):
            authenticated = True
            async with ssh.start_sftp_client() as sftp:
                await sftp.realpath(".")
    except asyncssh.HostKeyNotVerifiable:
        return Attempt(Login.HOST_KEY_CHANGED, check.seen)
    except asyncssh.PermissionDenied:
        return Attempt(Login.REFUSED, check.seen)
    except asyncssh.KeyExchangeFailed as error:
        return Attempt(Login.NO_COMMON_ALGORITHM, None, error.reason[:200])
    except (OSError, asyncssh.Error) as error:
        result = Login.NO_SFTP if authenticated else Login.UNREACHABLE
        return Attempt(result, None, str(error)[:200] or type(error).__name__)
    return Attempt(Login.WORKS, check.seen)


def _host_key_algorithms(pinned: str | None) -> list[str]:
    """The pinned key's type first, or a server with several keys would seem to have changed."""
    kind = PublicKey.from_line(pinned).algorithm if pinned else None
    first = ["rsa-sha2-512", "rsa-sha2-256", "ssh-rsa"] if kind == "ssh-rsa" else [kind]
    names = [name.decode() for name in get_default_public_key_algs()]
    return sorted(names, key=lambda name: name not in first)
