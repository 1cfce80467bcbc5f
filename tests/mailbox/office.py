"""The desk, with the real pollers and handler on a real IMAP server."""

from email.message import EmailMessage
from email.utils import make_msgid

from bot.intake.arrivals import Arrivals
from bot.intake.handler import Handler
from bot.intake.poller import Poller
from bot.mail.imap import Account
from bot.store import inbox
from tests.desk import OPERATOR, received


class Office:
    def __init__(self, desk, servers=None):
        self.desk = desk
        self.servers = servers
        self.readings = {}  # What the model makes of each text.
        self.read_by_model = []
        self.start()

    def start(self):
        store = self.desk.store
        account = Account.of(store.settings)
        self.arrivals = arrivals = Arrivals(store)
        self.pollers = [Poller(store, account, arrivals, junk=junk) for junk in (False, True)]
        self.handler = Handler(store, arrivals, self._read_reply)

    async def close(self):
        for part in (*self.pollers, self.arrivals):
            await part.close()

    async def restart(self):
        await self.close()
        self.desk.restart()
        self.start()

    async def _read_reply(self, connection, text):
        self.read_by_model.append(text)
        return self.readings.get(text)

    async def poll(self):
        for poller in self.pollers:
            while await poller.turn(wait=False):
                pass

    async def catch_up(self):
        await self.poll()
        while await self.handler.turn(idle=0):
            pass
        await self.desk.settle()

    async def receive(self, *mails, folder="INBOX"):
        """Returns what the operator is told of them."""
        before = len(self.desk.told(OPERATOR))
        for mail in mails:
            await self.servers.deliver(mail, folder)
        await self.catch_up()
        return self.desk.told(OPERATOR)[before:]

    def rows(self):
        return self.desk.store.read(lambda work: received(work.tx))

    def rules(self):
        return [row.rule for row in self.rows()]

    def content(self, row):
        return self.desk.store.read(lambda work: inbox.content(work.tx, work.vault, row))

    def database(self):
        return b"".join(file.read_bytes() for file in self.desk.settings.data_dir.glob("*.db*"))


def letter(sender="someone@stranger.example", text="Hello.", subject="A question", **headers):
    """A mail that starts a thread of its own."""
    mail = EmailMessage()
    mail["From"], mail["To"], mail["Subject"] = sender, "mft@team.example", subject
    mail["Message-ID"] = make_msgid(domain="mail.example")
    for name, value in headers.items():
        mail[name.replace("_", "-")] = value
    mail.set_content(text)
    return mail
