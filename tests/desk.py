"""A team's installation on a real database, with a clock and an outside world that a test moves.

The rules, the store, the outbox and the views are the real ones. Only the sockets are left out,
so that years can pass in a second; the adapters have their own tests against real servers.
"""

import itertools
import tempfile
from collections import defaultdict
from datetime import datetime, timedelta
from functools import cache
from pathlib import Path
from zoneinfo import ZoneInfo

import pytest
from sqlalchemy import event

from bot.agents import replies
from bot.agents.perform import perform
from bot.config import Settings
from bot.delivery.briefing import BriefingCourier
from bot.delivery.keys import make_key
from bot.delivery.lane import Lane
from bot.delivery.logins import LoginCourier
from bot.delivery.mail import MailCourier
from bot.delivery.targets import TargetCourier
from bot.faults import Refusal
from bot.keys.private import generate
from bot.rotation import actions as do
from bot.rotation.logins import Attempt, Login
from bot.rotation.model import Algorithm
from bot.rotation.people import Channel, Role
from bot.rotation.replies import Reply
from bot.scheduler import Scheduler
from bot.store import inbox, journal, outbox, proposals
from bot.store.database import Store
from bot.store.engine import database_file, sqlite_engine
from bot.store.upgrade import upgrade
from bot.targets.opening import open_target
from bot.views.notices import render

MONDAY = datetime(2027, 1, 4, 9, tzinfo=ZoneInfo("Europe/Paris"))
OPERATOR, APPROVER, SECURITY = "Operator", "Approver", "Security officer"
REHEARSAL = {"test": True, "target": "simulated"}
PEOPLE = [
    {"name": OPERATOR, "email": "operator@team.example", "telegram_id": 1, "roles": ["operator"]},
    {"name": APPROVER, "email": "approver@team.example", "telegram_id": 2, "roles": ["approver"]},
    {
        "name": SECURITY,
        "email": "security@team.example",
        "telegram_id": 3,
        "roles": ["approver", "security"],
    },
]
SETTINGS_FILE = """\
language = "en"
[[people]]
name = "Operator"
email = "operator@team.example"
roles = ["operator"]
[[people]]
name = "Approver"
email = "approver@team.example"
roles = ["approver"]
[mail]
address = "mft@team.example"
[mail.imap]
host = "127.0.0.1"
port = 1
security = "none"
[mail.smtp]
host = "127.0.0.1"
port = 1
security = "none"
"""


def make_settings(folder, **sections):
    """Settings for an English-speaking team of three. Nothing listens on its mail port."""
    server = {"host": "127.0.0.1", "port": 1, "security": "none"}
    values = {
        "language": "en",
        "organisation": "Example Bank",
        "people": PEOPLE,
        "mail": {"address": "mft@team.example", "imap": server, "smtp": server},
        "telegram": {"token": "123456:test-token", "api_url": "http://127.0.0.1:1"},
    }
    return Settings.model_validate(values | sections, context={"folder": folder})


@cache
def _empty_database():
    """Migrated once, and copied for each test."""
    with tempfile.TemporaryDirectory() as folder:
        upgrade(engine := sqlite_engine(path := Path(folder, "empty.db")))
        engine.dispose()
        return path.read_bytes()


def _never_wait_for_the_disk(connection, *_):
    """No test cuts the power."""
    connection.execute("PRAGMA synchronous=OFF")


class Clock:
    def __init__(self, now=MONDAY):
        self.now = now

    def __call__(self):
        return self.now


class Desk:
    def __init__(self, folder, open_target=open_target, **sections):
        self.folder = folder
        self.clock = Clock()
        self.mails = []  # Every EmailMessage sent.
        self.messages = []  # (person's name, Message) for every Telegram message.
        self.installed = defaultdict(set)  # The fingerprints that each partner's host accepts.
        self.host_key = generate(Algorithm.ED25519).public.line
        self.unreachable = set()
        self.logins = []
        self.mail_fault = None  # Raised by the mail server while it is set.
        self._open_target = open_target
        self._mail_numbers = itertools.count(1)
        self.store = None
        self.restart(**sections)

    def restart(self, **sections):
        """A new process on the same data, with these sections changed."""
        self.close()
        self._sections = getattr(self, "_sections", {}) | sections
        self.settings = make_settings(self.folder, **self._sections)
        if not (self.settings.database_url or self.settings.data_dir.exists()):
            self.settings.data_dir.mkdir(0o700, parents=True)
            (database := database_file(self.settings)).touch(0o600)
            database.write_bytes(_empty_database())
        self.store = Store(self.settings, self.clock)
        if not self.settings.database_url:
            event.listen(self.store.engine, "checkout", _never_wait_for_the_disk)
        self.scheduler = Scheduler(self.store)
        couriers = {
            "keys": make_key,
            "logins": LoginCourier(self._log_in),
            "targets": TargetCourier(self._open_target),
            "mail": MailCourier(self),
            "briefing": BriefingCourier(),
            "telegram": self._message,
        }
        self.lanes = {name: Lane(self.store, name, courier) for name, courier in couriers.items()}

    def close(self):
        if self.store:
            self.store.close()

    # The outside world.

    async def send(self, mail, only=()):
        if self.mail_fault:
            raise self.mail_fault
        self.mails.append(mail)
        return {}

    async def _message(self, job):
        effect = job.owed.effect
        person = self.settings.person(effect.person)
        if message := person and self.store.read(render, effect.topic, person, by_mail=False):
            self.messages.append((person.name, message))

    async def _log_in(self, connection, pair, host_key):
        self.logins.append((connection.host, pair.public.fingerprint))
        if connection.host in self.unreachable:
            return Attempt(Login.UNREACHABLE)
        if host_key not in (None, self.host_key):
            return Attempt(Login.HOST_KEY_CHANGED, self.host_key)
        accepted = pair.public.fingerprint in self.installed[connection.host]
        return Attempt(Login.WORKS if accepted else Login.REFUSED, self.host_key)

    # Time.

    async def settle(self):
        """Deliver all that is due."""
        while due := self.store.read(lambda work: outbox.due_lanes(work.tx, work.now)):
            await next(lane for name, lane in self.lanes.items() if name in due).turn(idle=0)

    async def wait(self, days=0, **less):
        """Let time pass with the daemon running: each day has its scan."""
        for step in [timedelta(days=1)] * days + [timedelta(**less)] * bool(less):
            self.clock.now += step
            await self.scheduler.tick()
            await self.settle()

    # People.

    def actor(self, name=OPERATOR, channel=Channel.TELEGRAM):
        return self.settings.person(name).acting(channel)

    def act(self, action, by=OPERATOR, channel=Channel.TELEGRAM):
        return self.store.write(perform, action, self.actor(by, channel))

    async def do(self, action, by=OPERATOR, channel=Channel.TELEGRAM):
        entries = self.act(action, by, channel)
        await self.settle()
        return entries

    def add(self, partner="Acme", *, days=50, **fields):
        """A connection whose key expires in `days`. Returns its id."""
        domain = partner.split()[0].lower() if partner.isascii() and partner.isalnum() else "other"
        defaults = {
            "partner": partner,
            "expires_on": (self.clock.now.date() + timedelta(days=days)).isoformat(),
            "contacts": [f"sftp@{domain}.example"],
            "algorithm": "ed25519",
        }
        operator = self.settings.holding(Role.OPERATOR)[0].name
        return self.act(do.Add(defaults | fields), operator)[0].connection_id

    async def emailed(self, partner="Acme", **fields):
        number = self.add(partner, **fields)
        await self.do(do.Scan())
        return number

    async def confirmed(self, partner="Acme", **fields):
        """Proven by a login, and awaiting approval."""
        login = {"host": f"{partner.lower()}.example", "account": "bank"}
        number = await self.emailed(partner, **login | fields)
        self.install(number)
        await self.reply(number)
        return number

    async def approve(self, number, by=APPROVER, *, approve=True):
        return await self.do(do.Decide(self.case(number).request.id, approve), by)

    def install(self, number):
        case = self.case(number)
        self.installed[case.connection.host].add(case.latest.new_key)

    async def reply(self, number, text="Done.", **facts):
        defaults = {
            "mail": next(self._mail_numbers),
            "sender": next(iter(self.case(number).connection.contacts), "someone@else.example"),
            "known_contact": True,
            "in_thread": True,
        }
        self.store.write(replies.receive, number, Reply(text=text, **defaults | facts))
        await self.settle()

    # Looking.

    def case(self, number):
        return self.store.read(lambda work: work.case(number))

    def journal(self, event=None):
        entries = self.store.read(lambda work: list(journal.after(work.tx)))
        return [entry for entry in entries if event in (None, entry.event)]

    def proposals(self):
        return self.store.read(lambda work: proposals.all_open(work.tx))

    def mails_to(self, address):
        return [mail for mail in self.mails if address in mail["To"]]

    def told(self, name):
        return [message.text for person, message in self.messages if person == name]


def received(tx):
    return tx.execute(inbox.inbox.select().order_by("id")).all()


def refused(name):
    return pytest.raises(Refusal, match=rf"^refusal\.{name}$")


def body(mail):
    return mail.get_body(("plain",)).get_content()
