"""The login that proves a key, against real OpenSSH."""

import socket
from datetime import date
from functools import cache

import asyncssh
import pytest
from cryptography.hazmat.primitives.asymmetric import rsa

from bot.demo.sftp import SftpServer
from bot.keys.private import KeyPair, generate
from bot.keys.probe import try_login
from bot.rotation.logins import Attempt, Login
from bot.rotation.model import Algorithm, Connection
from tests.servers.openssh import OpenSSH
from tests.targets.platforms import NEW, OTHER, secret_file


@cache
def rsa_pair():
    return KeyPair.of(rsa.generate_private_key(65537, 2048))


def row(**login):
    return Connection(partner="Acme", expires_on=date(2027, 3, 1), **login)


@pytest.fixture
def start(tmp_path):
    servers = []

    def start(*config, accepting=NEW, host_pairs=None):
        servers.append(sshd := OpenSSH(tmp_path / "sshd", *config))
        sshd.host_pairs = host_pairs or sshd.host_pairs
        sshd.accept(accepting.public)
        return sshd.start()

    yield start
    for sshd in servers:
        sshd.stop()


async def test_each_kind_of_key_works_and_the_host_key_is_reported(start):
    sshd = start()
    for pair in NEW, generate(Algorithm.ECDSA), rsa_pair():
        sshd.accept(pair.public)
        assert await try_login(row(**sshd.login), pair, None) == Attempt(
            Login.WORKS, sshd.host_key.line
        )


async def test_the_key_alone_is_offered_and_once(start, tmp_path, monkeypatch):
    secret_file(tmp_path / ".ssh" / "id_ed25519", NEW.private)
    monkeypatch.setenv("HOME", str(tmp_path))
    sshd = start("PasswordAuthentication yes")
    assert (await try_login(row(**sshd.login), OTHER, None)).result is Login.REFUSED
    [failure] = [line for line in sshd.log.splitlines() if line.startswith("Failed")]
    assert OTHER.public.fingerprint in failure


@pytest.mark.parametrize(
    ("config", "pair", "result"),
    [
        (["MaxAuthTries 1"], OTHER, Login.REFUSED),
        (["PubkeyAuthentication no", "PasswordAuthentication yes"], NEW, Login.REFUSED),
        (["Ciphers 3des-cbc"], NEW, Login.NO_COMMON_ALGORITHM),
        (["KexAlgorithms diffie-hellman-group1-sha1"], NEW, Login.NO_COMMON_ALGORITHM),
        (["ForceCommand /bin/false"], NEW, Login.NO_SFTP),
        (["ForceCommand echo This account is not available"], NEW, Login.NO_SFTP),
        (["MaxSessions 0"], NEW, Login.NO_SFTP),
        (
            ["AuthenticationMethods publickey,password", "PasswordAuthentication yes"],
            NEW,
            Login.NO_SFTP,
        ),
    ],
    ids=lambda value: value[0] if isinstance(value, list) else "",
)
async def test_failures_are_told_apart(start, config, pair, result):
    sshd = start(*config)
    assert (await try_login(row(**sshd.login), pair, None)).result is result


async def test_a_changed_host_key_is_shown_and_gets_no_offer(start):
    sshd = start()
    for pinned in OTHER, rsa_pair():  # Another key of its type, and a type that it no longer has.
        attempt = await try_login(row(**sshd.login), NEW, pinned.public.line)
        assert attempt == Attempt(Login.HOST_KEY_CHANGED, sshd.host_key.line)
    assert "publickey" not in sshd.log


async def test_any_of_a_servers_host_keys_can_be_the_pinned_one(start):
    sshd = start(host_pairs=[OTHER, generate(Algorithm.ECDSA), rsa_pair()])
    for pinned in (pair.public.line for pair in sshd.host_pairs):
        assert await try_login(row(**sshd.login), NEW, pinned) == Attempt(Login.WORKS, pinned)


async def test_a_server_that_takes_only_sha1(start):
    only_sha1 = "PubkeyAcceptedAlgorithms ssh-rsa", "HostKeyAlgorithms ssh-rsa"
    sshd = start(*only_sha1, accepting=rsa_pair(), host_pairs=[rsa_pair()])
    assert (await try_login(row(**sshd.login), rsa_pair(), None)).result is Login.WORKS
    assert sshd.log.count("Connection from") == 1


@pytest.mark.parametrize("listed", ["ssh-rsa", "rsa-sha2-256"])
async def test_a_server_that_lists_its_signatures_gets_one_rsa_offer(listed, caplog):
    class Refusing(asyncssh.SSHServer):
        def public_key_auth_supported(self):
            return True

    caplog.set_level("DEBUG", "asyncssh")
    async with asyncssh.listen(
        "127.0.0.1",
        0,
        server_factory=Refusing,
        server_host_keys=[OTHER.private],
        pubkey_signature_algs=[listed],
    ) as server:
        login = row(host="127.0.0.1", port=server.get_port(), account="bank")
        assert (await try_login(login, rsa_pair(), None)).result is Login.REFUSED
    offers = [line.split()[-2] for line in caplog.messages if "Trying public key auth" in line]
    assert offers == [listed] * 2  # Both ends log it.


async def test_a_server_that_lets_anyone_in_proves_nothing():
    class Open(asyncssh.SSHServer):
        def begin_auth(self, username):
            return False

    async with asyncssh.listen(
        "127.0.0.1", 0, server_factory=Open, server_host_keys=[OTHER.private]
    ) as server:
        login = row(host="127.0.0.1", port=server.get_port(), account="bank")
        assert (await try_login(login, NEW, None)).result is Login.NO_COMMON_ALGORITHM


async def test_a_mute_or_closed_port_is_unreachable():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        login = row(host="127.0.0.1", port=mute.getsockname()[1], account="bank")
        assert (await try_login(login, NEW, None, patience=0.2)).result is Login.UNREACHABLE
        mute.shutdown(socket.SHUT_RDWR)
        assert (await try_login(login, NEW, None)).result is Login.UNREACHABLE


async def test_the_demos_server_takes_each_accounts_own_keys(tmp_path):
    async with SftpServer(tmp_path / "files", log_file=tmp_path / "log") as server:
        server.accepted["bank"].add(NEW.public)
        logins = [row(host=server.host, port=server.port, account=name) for name in ("x", "bank")]
        results = [(await try_login(login, NEW, None)).result for login in logins]
    assert results == [Login.REFUSED, Login.WORKS]
    assert (tmp_path / "log").read_text().endswith(f"ssh2: ED25519 {NEW.public.fingerprint}\n")
