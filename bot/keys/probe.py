"""A real SFTP login, with one key and nothing else."""

import asyncio
import copy

import asyncssh

from bot.keys.private import KeyPair
from bot.keys.public import PublicKey
from bot.rotation.logins import Attempt, Login
from bot.rotation.model import Connection

TIMEOUT = 20
_RSA = ["rsa-sha2-512", "rsa-sha2-256", "ssh-rsa"]  # The last is SHA-1, all that old servers know.
_ALGORITHMS = ["ssh-ed25519", *(f"ecdsa-sha2-nistp{bits}" for bits in (256, 384, 521)), *_RSA]


class _Visit(asyncssh.SSHClient):
    """Answers the server's questions, and remembers how far the login went."""

    def __init__(self, pair: KeyPair, expected: str | None) -> None:
        self._offers = _offers(pair)
        self._expected = expected
        self.host_key: str | None = None
        self.offered = False
        self.turned_down = False
        self.wants_more = False
        self.authenticated = False

    def validate_host_public_key(
        self, host: str, addr: str, port: int, key: asyncssh.SSHKey
    ) -> bool:
        self.host_key = PublicKey(key.get_algorithm(), key.public_data).line
        return self._expected in (None, self.host_key)

    def public_key_auth_requested(self) -> list[asyncssh.SSHKeyPair] | None:
        self.turned_down = not self._offers
        self.offered = True
        return [self._offers.pop(0)] if self._offers else None

    def password_auth_requested(self) -> None:
        """Never answered. After a refusal, the server would first have asked for another key."""
        self.wants_more = self.offered and not self.turned_down

    kbdint_auth_requested = password_auth_requested

    def auth_completed(self) -> None:
        self.authenticated = True


async def try_login(
    connection: Connection, pair: KeyPair, host_key: str | None, patience: float = TIMEOUT
) -> Attempt:
    visit = _Visit(pair, host_key)
    try:
        async with (
            asyncio.timeout(patience),
            asyncssh.connect(
                connection.host or "",
                connection.port,
                username=connection.account,
                client_factory=lambda: visit,
                client_keys=None,  # Nor the agent, nor anything in ~/.ssh.
                config=None,
                gss_host=None,
                x509_trusted_certs=None,
                known_hosts=([], [], []),
                preferred_auth="publickey,keyboard-interactive,password",
                pubkey_signature_algs=_ALGORITHMS,
                server_host_key_algs=_host_key_algorithms(host_key),
            ) as ssh,
        ):
            if not visit.offered:  # Anyone gets in, which proves nothing of the key.
                return Attempt(Login.NO_COMMON_ALGORITHM, visit.host_key, "authentication: none")
            async with ssh.start_sftp_client(path_encoding=None) as sftp:
                await sftp.realpath(b".")
    except (OSError, UnicodeError, asyncssh.Error) as error:
        return _failure(visit, error)
    return Attempt(Login.WORKS, visit.host_key)


def _failure(visit: _Visit, error: Exception) -> Attempt:
    said = " ".join(str(error).split())[:200] or type(error).__name__
    if visit.authenticated:
        return Attempt(Login.NO_SFTP, visit.host_key, said)
    if visit.wants_more:
        return Attempt(Login.NO_SFTP, visit.host_key, "authentication: publickey + password")
    match error:
        case asyncssh.HostKeyNotVerifiable() if visit.host_key:
            return Attempt(Login.HOST_KEY_CHANGED, visit.host_key)
        case asyncssh.KeyExchangeFailed():
            return Attempt(Login.NO_COMMON_ALGORITHM, None, said)
        case asyncssh.PermissionDenied():
            detail = "" if visit.offered else "authentication: no publickey"
            return Attempt(Login.REFUSED, visit.host_key, detail)
        # sshd's answer under `MaxAuthTries 1`. It must count against the login budget.
        case asyncssh.DisconnectError() if visit.offered and "auth" in said.lower():
            return Attempt(Login.REFUSED, visit.host_key, said)
    return Attempt(Login.UNREACHABLE, None, said)


def _offers(pair: KeyPair) -> list[asyncssh.SSHKeyPair]:
    """The key once; for RSA, a second time with SHA-1, as an old server refuses SHA-2 mutely."""
    key = asyncssh.import_private_key(pair.private, unsafe_skip_rsa_key_validation=True)
    [first] = asyncssh.load_keypairs([key])
    if pair.public.algorithm != "ssh-rsa":
        return [first]
    second = copy.copy(first)
    # asyncssh falls back on the last name where the server lists none of the others. A name that
    # we do not allow makes it skip that offer instead, which saves a counted attempt.
    first.sig_algorithms = (b"rsa-sha2-512", b"rsa-sha2-256", b"skip")
    second.sig_algorithms = (b"ssh-rsa", b"skip")
    return [first, second]


def _host_key_algorithms(pinned: str | None) -> list[str]:
    """The pinned key's type first, or a server with several keys would seem to have changed."""
    kind = PublicKey.from_line(pinned).algorithm if pinned else None
    first = _RSA if kind == "ssh-rsa" else [kind]
    return sorted(_ALGORITHMS, key=lambda name: name not in first)
