"""The demo's partners. They know what their mail tells them, and nothing else."""

import csv
import io
from dataclasses import dataclass, field
from datetime import timedelta
from email.message import EmailMessage
from pathlib import Path

import asyncssh

from bot.agents.importing import import_sheet
from bot.agents.technical import custody
from bot.demo.mail_servers import reply_to
from bot.demo.sftp import SftpServer
from bot.demo.world import World
from bot.keys.private import KeyPair, generate
from bot.keys.public import PublicKey
from bot.rotation.model import Algorithm
from bot.rotation.people import Channel
from bot.store import connections
from bot.store.work import Work
from bot.tables import files


@dataclass
class Partner:
    world: World
    name: str
    account: str
    language: str = "en"
    algorithm: Algorithm = Algorithm.ED25519
    inbound: bool = False
    old: KeyPair = field(default_factory=lambda: generate(Algorithm.ED25519))

    @property
    def address(self) -> str:
        return f"sftp@{self.account}.example"

    @property
    def job_key(self) -> Path:
        """The file that our transfer job logs in with."""
        return self.world.folder / f"jobs/{self.account}.key"

    @property
    def mails(self) -> list[EmailMessage]:
        return self.world.mail.outgoing.to(self.address)

    def row(self) -> dict[str, object]:
        server = self.world.theirs
        return {
            "Partner": self.name,
            "Contact email": self.address,
            "Expiry date": self.world.store.now().date() + timedelta(days=55),
            "Language": self.language,
            "Direction": "inbound" if self.inbound else "outbound",
            "Host": "" if self.inbound else server.host,
            "Port": "" if self.inbound else server.port,
            "Account": self.account,
            "Algorithm": self.algorithm,
            "Target": "server" if self.inbound else "jobs",
        }

    def open_flow(self) -> None:
        """Last year's key, working on both sides."""
        if self.inbound:
            path = self.world.folder / f"server/{self.account}.authorized_keys"
        else:
            path = self.job_key
            self.world.theirs.accepted[self.account].add(self.old.public)
        path.parent.mkdir(exist_ok=True)
        path.touch(0o600)
        path.write_bytes(
            self.old.public.openssh("old").encode() if self.inbound else self.old.private
        )

    def install(self) -> None:
        attached = next(self.mails[0].iter_attachments()).get_content()
        self.world.theirs.accepted[self.account].add(PublicKey.from_line(attached))

    def remove_old_key(self) -> None:
        self.world.theirs.accepted[self.account].discard(self.old.public)

    async def reply(self, text: str, **headers: str) -> None:
        domain = self.address.partition("@")[2]
        checked = f"mail.bank.example; dmarc=pass header.from={domain}"
        reply = reply_to(self.mails[-1], text, Authentication_Results=checked, **headers)
        await self.world.mail.deliver(reply)


def load_partners(world: World) -> list[Partner]:
    """Import their table, and tell Relève which keys are in use today."""
    partners = [
        Partner(world, "Acme Corp", "acme", algorithm=Algorithm.RSA),
        Partner(world, "Beta Solutions", "beta", algorithm=Algorithm.ECDSA),
        Partner(world, "Gamma Industries", "gamma"),
        Partner(world, "Delta Partners", "delta"),
        Partner(world, "Société Épsilon", "epsilon", language="fr"),
        Partner(world, "Zeta Payments", "zeta", inbound=True),
    ]
    rows, table = [partner.row() for partner in partners], io.StringIO()
    writer = csv.DictWriter(table, rows[0])
    writer.writeheader()
    writer.writerows(rows)

    def load(work: Work) -> None:
        work = work.by(work.settings.people[0].acting(Channel.CLI))
        import_sheet(work, files.read(table.getvalue().encode(), work.settings))
        for partner in partners:
            partner.open_flow()
            case = work.case(connections.named(work.tx, partner.name))
            custody.attach(work, case, partner.old, current=True)

    world.store.write(load)
    return partners


async def upload(server: SftpServer, account: str, key: bytes, name: str, content: bytes) -> None:
    async with (
        asyncssh.connect(
            server.host,
            server.port,
            username=account,
            client_keys=[asyncssh.import_private_key(key)],
            known_hosts=([asyncssh.import_public_key(server.host_key.line)], [], []),
            agent_path=None,
            config=None,
        ) as ssh,
        ssh.start_sftp_client() as sftp,
        sftp.open(name, "wb") as file,
    ):
        await file.write(content)
