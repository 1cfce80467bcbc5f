"""Each target on a platform of its own kind, holding OLD. `keys` looks without using the target."""

import contextlib
import re
import sys
from collections.abc import Callable
from dataclasses import dataclass, replace
from datetime import date
from pathlib import Path

from bot.keys.private import generate
from bot.rotation.model import Algorithm, Connection, Destination, Direction
from bot.targets.contract import Change
from bot.targets.opening import open_target
from tests.desk import make_settings
from tests.servers import sftpgo
from tests.servers.openssh import OpenSSH

OLD, NEW, OTHER, ADMIN = (generate(Algorithm.ED25519) for _ in range(4))
DOCS = Path(__file__).parents[2] / "docs" / "targets.md"


@dataclass
class Platform:
    folder: Path
    section: dict
    direction: Direction
    keys: Callable[[], set]
    place: object = None  # The file or the server, for a test to look at or to disturb.

    @property
    def settings(self):
        return make_settings(self.folder, targets={"it": self.section})

    @property
    def target(self):
        return open_target(self.settings, Destination("it", self.section["kind"]))

    def change(self, *, old_known=True, account="acme"):
        expires_on = date(2027, 3, 1)
        row = Connection(partner="Acme", expires_on=expires_on, account=account, target="it")
        row = replace(row, direction=self.direction)
        change = Change(connection=row, reference="RLV-2222-3333", new=NEW.public)
        if old_known:
            change = replace(change, old=OLD.public, former=(OLD.public,))
        if not row.inbound:
            change = replace(change, new_pair=NEW, old_pair=OLD if old_known else None)
        return change


def secret_file(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.touch(0o600)
    path.write_bytes(content)
    return path


def _listed(text):
    return {pair for pair in (OLD, NEW, OTHER) if pair.public.line in text}


def _held(path):
    return {pair for pair in (OLD, NEW, OTHER) if path.read_bytes() in (pair.private, pair.pem())}


@contextlib.asynccontextmanager
async def key_file(folder):
    path = secret_file(folder / "keys" / "acme" / "key", OLD.private)
    section = {"kind": "key_file", "path": "keys/{account}/key"}
    yield Platform(folder, section, Direction.OUTBOUND, lambda: _held(path), path)


@contextlib.asynccontextmanager
async def documented_command(folder):
    path = secret_file(folder / "keys" / "acme" / "key", OLD.private)
    program = folder / "activate.py"
    program.write_text(re.search(r"```python\n(.*?)```", DOCS.read_text(), re.DOTALL)[1])
    command = [sys.executable, "-IS", str(program), str(folder / "keys")]
    section = {"kind": "command", "command": command}
    yield Platform(folder, section, Direction.OUTBOUND, lambda: _held(path), path)


@contextlib.asynccontextmanager
async def local_authorized_keys(folder):
    path = secret_file(folder / "keys" / "acme", OLD.public.openssh("old").encode())
    section = {"kind": "authorized_keys", "path": f"{folder}/keys/{{account}}"}
    yield Platform(folder, section, Direction.INBOUND, lambda: _listed(path.read_text()), path)


@contextlib.asynccontextmanager
async def remote_authorized_keys(folder, *config):
    with OpenSSH(folder / "sshd", *config) as sshd:
        sshd.accept(ADMIN.public)
        async with local_authorized_keys(folder) as platform:
            platform.sshd = sshd
            platform.section |= {
                "host": sshd.host,
                "port": sshd.port,
                "username": sshd.account,
                "key_file": secret_file(folder / "admin.key", ADMIN.private),
                "host_key": sshd.host_key.line,
            }
            yield platform


@contextlib.asynccontextmanager
async def sftpgo_user(folder):
    async with sftpgo.Sftpgo() as server:
        server.add("acme", OLD.public.openssh("old").strip())
        section = {"kind": "sftpgo", "url": server.url, "api_key": sftpgo.API_KEY}

        def keys():
            return _listed(str(server.users["acme"]["public_keys"]))

        yield Platform(folder, section, Direction.INBOUND, keys, server)


PLATFORMS = [
    key_file,
    documented_command,
    local_authorized_keys,
    remote_authorized_keys,
    sftpgo_user,
]
