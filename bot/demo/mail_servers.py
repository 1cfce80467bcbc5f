"""Real IMAP (pymap) and SMTP (aiosmtpd) servers on loopback, behind links that can be cut."""

import asyncio
import contextlib
import email
import email.policy
import email.utils
from argparse import Namespace
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from email.message import EmailMessage
from typing import Any

from aiosmtpd.smtp import SMTP, Envelope, Session
from proxyprotocol.sock import SocketInfoLocal
from pymap.backend.dict import DictBackend
from pymap.backend.dict.mailbox import MailboxSet
from pymap.imap import IMAPServer
from pymap.parsing.message import AppendMessage
from pysasl.hashing import Cleartext

HOST = "127.0.0.1"
USER, PASSWORD = "releve", "mailbox-password"


class Link:
    """The network in front of a server. It keeps its port across a restart."""

    def __init__(self, server_port: int) -> None:
        self.port = 0
        self._server_port = server_port
        self._listener: asyncio.Server | None = None
        self._flowing = asyncio.Event()
        self._ends: set[asyncio.StreamWriter] = set()

    async def start(self) -> None:
        """Also ends a `hang`."""
        self._flowing.set()
        if self._listener is None:
            self._listener = await asyncio.start_server(self._relay, HOST, self.port)
            self.port = self._listener.sockets[0].getsockname()[1]

    def hang(self) -> None:
        """Connections stay open, and nothing passes."""
        self._flowing.clear()

    async def stop(self) -> None:
        """As a killed server: connections drop and new ones are refused."""
        if self._listener:
            self._listener.close()
            self._listener = None
        for end in self._ends:
            end.transport.abort()
        self._flowing.set()
        await asyncio.sleep(0.01)  # For both sides to notice.

    async def _relay(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        with contextlib.suppress(OSError), contextlib.closing(writer):
            answers, requests = await asyncio.open_connection(HOST, self._server_port)
            await asyncio.gather(self._copy(reader, requests), self._copy(answers, writer))

    async def _copy(self, source: asyncio.StreamReader, end: asyncio.StreamWriter) -> None:
        self._ends.add(end)
        with contextlib.suppress(OSError), contextlib.closing(end):
            while data := await source.read(2**16):
                await self._flowing.wait()
                end.write(data)
                await end.drain()
        self._ends.discard(end)


@dataclass
class Outgoing:
    """An aiosmtpd handler that records mail, and answers as it is told to."""

    sent: list[EmailMessage] = field(default_factory=list)
    envelopes: list[list[str]] = field(default_factory=list)  # Who received each of those.
    refused: dict[str, str] = field(default_factory=dict)  # An address, and its "550 ...".
    answer: str | None = None  # Given to every mail while it is set, such as "451 Try later".
    _arrived: asyncio.Condition = field(default_factory=asyncio.Condition)

    async def handle_RCPT(
        self, server: SMTP, session: Session, envelope: Envelope, address: str, options: list[str]
    ) -> str:
        if address not in self.refused:
            envelope.rcpt_tos.append(address)
        return self.refused.get(address, "250 OK")

    async def handle_DATA(self, server: SMTP, session: Session, envelope: Envelope) -> str:
        if self.answer:
            return self.answer
        raw = envelope.original_content or b""
        async with self._arrived:
            self.sent.append(email.message_from_bytes(raw, policy=email.policy.default))
            self.envelopes.append(envelope.rcpt_tos)
            self._arrived.notify_all()
        return "250 OK"

    def to(self, address: str) -> list[EmailMessage]:
        pairs = zip(self.sent, self.envelopes, strict=True)
        return [mail for mail, recipients in pairs if address in recipients]

    async def wait_for(
        self,
        address: str,
        matching: Callable[[EmailMessage], object] = lambda mail: True,
        *,
        seconds: float = 20,
    ) -> EmailMessage:
        """The first such mail to that address, whether it has already come or not."""
        async with asyncio.timeout(seconds), self._arrived:
            return (await self._arrived.wait_for(lambda: [*filter(matching, self.to(address))]))[0]


@dataclass
class MailServers:
    address: str
    imap: Link
    smtp: Link
    outgoing: Outgoing
    _folders: MailboxSet

    @property
    def settings(self) -> dict[str, Any]:
        """The `[mail]` section."""
        server = {"host": HOST, "security": "none"}
        return {
            "address": self.address,
            "imap": server | {"port": self.imap.port, "username": USER, "password": PASSWORD},
            "smtp": server | {"port": self.smtp.port},
        }

    async def deliver(self, mail: bytes | EmailMessage, folder: str = "INBOX") -> None:
        """Into the daemon's mailbox, even while the link is down. There is a "Junk" too."""
        raw = mail if isinstance(mail, bytes) else mail.as_bytes(policy=email.policy.SMTP)
        mailbox = await self._folders.get_mailbox(folder)
        await mailbox.append(AppendMessage(raw, None, frozenset()), recent=True)


def reply_to(mail: EmailMessage, text: str, sender: str = "", **headers: str) -> EmailMessage:
    """An answer in the same thread, by its first recipient. `Auto_Submitted=` sets that header."""
    reply = EmailMessage()
    reply["From"] = sender or mail["To"].addresses[0].addr_spec
    reply["To"] = mail["From"]
    reply["Subject"] = f"Re: {mail['Subject']}"
    reply["Date"] = mail["Date"]
    reply["Message-ID"] = email.utils.make_msgid(domain="mail.example")
    reply["In-Reply-To"] = reply["References"] = mail["Message-ID"]
    for name, value in headers.items():
        del reply[name.replace("_", "-")]
        reply[name.replace("_", "-")] = value
    body = mail.get_body(("plain",))
    quoted = body.get_content() if body else ""
    history = "".join(f"> {line}\n" for line in quoted.splitlines())
    reply.set_content(f"{text}\n\nOn {mail['Date']}, {mail['From']} wrote:\n{history}")
    return reply


class _Arguments(Namespace):
    """pymap reads its command line's every option."""

    def __getattr__(self, name: str) -> None:
        return None


@contextlib.asynccontextmanager
async def mail_servers(
    address: str = "mft@team.example", *, idle: bool = True
) -> AsyncIterator[MailServers]:
    arguments = _Arguments(host=HOST, port=0, tls=False, demo_user=USER, demo_password=PASSWORD)
    backend, config = await DictBackend.init(
        arguments, hash_context=Cleartext(), disable_idle=not idle
    )
    async with backend.login.demo_user_identity.new_session() as session:
        folders = session.mailbox_set
    await folders.add_mailbox("Junk")
    converse = IMAPServer(backend.login, config)

    async def serve(reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        await converse(reader, writer, SocketInfoLocal(writer))

    outgoing = Outgoing()
    imap = await asyncio.start_server(serve, HOST, 0)
    smtp = await asyncio.get_running_loop().create_server(
        lambda: SMTP(outgoing, hostname="mail.example"), HOST, 0
    )
    links = [Link(server.sockets[0].getsockname()[1]) for server in (imap, smtp)]
    async with contextlib.AsyncExitStack() as stack:
        for server, link in zip((imap, smtp), links, strict=True):
            stack.callback(server.close)
            stack.push_async_callback(link.stop)
            await link.start()
        yield MailServers(address, links[0], links[1], outgoing, folders)
