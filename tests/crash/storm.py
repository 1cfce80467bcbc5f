"""Whole rotations, while the daemon is killed again and again and each service fails in turn."""

import asyncio
import contextlib
import itertools
import random
import resource
import sys
from collections import Counter
from pathlib import Path

from bot.agents.perform import perform
from bot.demo.claude import ClaudeStandIn, Fail, Hang
from bot.demo.mail_servers import mail_servers, reply_to
from bot.demo.sftp import SftpServer
from bot.demo.telegram import TelegramStandIn
from bot.keys.public import PublicKey
from bot.keys.tokens import TOKEN
from bot.rotation import actions as do
from bot.rotation.people import Channel
from bot.store import inbox, journal, outbox, updates
from bot.store.database import Store
from tests.crash import victim
from tests.daemon import Installation
from tests.desk import PEOPLE
from tests.servers.airtable import Airtable

OPERATOR, APPROVER = 1, 2
BOT_METHODS = ("getUpdates", "sendMessage", "editMessageText")
KILLS_FOR_A_ROTATION = 4
ANSWERS = ("both", "never", "button", "mail")


class Storm:
    def __init__(self, folder, mail, telegram, claude, airtable, sftp):
        self.folder, self.mail, self.telegram = folder, mail, telegram
        self.claude, self.airtable, self.sftp = claude, airtable, sftp
        self.ledger = folder / "ledger"
        self.ledger.touch()
        airtable.original(**{"Email contact": "email"})
        airtable.penalty_seconds = 1
        program = [sys.executable, "-IS", Path(__file__).with_name("ledger.py"), self.ledger]
        installation = Installation(
            folder,
            language="en",
            people=PEOPLE,
            mail=mail.settings,
            telegram={"token": telegram.token, "api_url": telegram.url, "pacing": False},
            claude=claude.settings,
            airtable=airtable.settings,
            activation={"default_target": "ledger"},
            targets={"ledger": {"kind": "command", "command": program}},
        )
        self.store = Store(installation.settings)
        self.healthy_model = claude.model
        self.people = []
        self.delivered = 0
        self.notes = []
        self.approved = set()
        self.too_early = set()

    def act(self, action):
        operator = self.store.settings.people[0].acting(Channel.CLI)
        return self.store.write(perform, action, operator)

    def installs(self):
        return Counter(line.partition("\t")[0] for line in self.ledger.read_text().splitlines())

    async def rotation(self, number):
        """One partner and one approver, who each do their part once and never repeat it."""
        name, account = f"Partner {number:03}", f"p{number}"
        address, answer = f"sftp@{account}.example", ANSWERS[number % len(ANSWERS)]
        login = {"host": self.sftp.host, "port": self.sftp.port, "account": account}
        fields = {"partner": name, "expires_on": "2099-01-01", "contacts": [address], **login}
        self.act(do.Rotate(self.act(do.Add(fields | {"algorithm": "ed25519"}))[0].connection_id))

        first = await self.mail.outgoing.wait_for(address, seconds=None)
        key = PublicKey.from_line(next(first.iter_attachments()).get_content())
        self.sftp.accepted[account].add(key)
        await self.deliver(reply_to(first, "The key is installed."))
        self.notes.append(f"note {number}")
        self.telegram.say(OPERATOR, f"/note {name} {self.notes[-1]}")
        self.telegram.say(OPERATOR, f"Is {name} done?")

        request = await self.mail.outgoing.wait_for(
            "approver@team.example",
            lambda sent: name in sent["Subject"] and TOKEN.search(sent["Subject"]),
            seconds=None,
        )
        card = await self.telegram.next_message(APPROVER, f"new key for {name}", seconds=None)
        if answer == "never":
            return
        if name in self.installs():
            self.too_early.add(name)
        self.approved.add(name)
        if answer != "mail":
            self.telegram.press(APPROVER, card, "Approve")
        if answer != "button":
            await self.deliver(reply_to(request, "YES"))

    async def deliver(self, mail):
        self.delivered += 1
        await self.mail.deliver(mail)

    def faults(self):
        mail, telegram, airtable = self.mail, self.telegram, self.airtable

        def model(step):
            return lambda: setattr(self.claude, "model", lambda request: step)

        def bot_api(fault, *arguments, **options):
            return lambda: [fault(m, *arguments, times=99, **options) for m in BOT_METHODS]

        return [
            mail.imap.stop,
            mail.smtp.stop,
            bot_api(telegram.fail, 502),
            lambda: setattr(airtable, "down", True),
            model(Fail(529)),
            mail.imap.hang,
            mail.smtp.hang,
            bot_api(telegram.hang),
            airtable.answering.clear,
            model(Hang()),
            lambda: setattr(mail.outgoing, "answer", "451 Too many messages"),
            bot_api(telegram.fail, 429, retry_after=1),
            airtable.penalise,
            model(Fail(429)),
        ]

    async def heal(self):
        for link in self.mail.imap, self.mail.smtp:
            await link.start()
        self.mail.outgoing.answer, self.airtable.down = None, False
        self.claude.model = self.healthy_model
        self.airtable.answering.set()
        self.telegram.heal()
        # The pauses that the faults earned are taken as served.
        self.store.write(
            lambda work: work.tx.execute(outbox.outbox.update().values(not_before=work.now))
        )

    async def rage(self, kills, seed):
        chance, faults = random.Random(seed), itertools.cycle(self.faults())
        for kill in range(kills):
            if kill % KILLS_FOR_A_ROTATION == 0:
                self.people.append(asyncio.create_task(self.rotation(len(self.people))))
            if asyncio.iscoroutine(begun := next(faults)()):
                await begun
            # At a write or, failing that, at an instant: in the middle of a network exchange.
            dies_at, lifetime = chance.randint(1, 90), chance.uniform(0.5, 2.5)
            daemon = await asyncio.to_thread(victim.start, self.folder, dies_at)
            await asyncio.to_thread(daemon.join, lifetime)
            daemon.kill()
            await asyncio.to_thread(daemon.join)
            assert daemon.exitcode == -9, (self.folder / "daemon.log").read_text()[-2000:]
            await self.heal()

    async def fill_the_disk(self, daemon):
        """For a while, no file of the daemon's can be written."""
        unlimited = resource.RLIM_INFINITY
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (0, unlimited))
        self.people.append(asyncio.create_task(self.rotation(len(self.people))))
        self.notes.append("disk full")
        self.telegram.say(OPERATOR, "/note Partner 000 disk full")
        await asyncio.sleep(2)
        resource.prlimit(daemon.pid, resource.RLIMIT_FSIZE, (unlimited, unlimited))

    def over(self, work):
        busy = outbox.backlog(work.tx) or inbox.waiting(work.tx, 1) or updates.unfinished(work.tx)
        read = sum(inbox.count_by_rule(work.tx).values()) == self.delivered
        return (
            read and not (busy or self.telegram.unconfirmed) and all(p.done() for p in self.people)
        )

    async def calm(self, patience):
        daemon = await asyncio.to_thread(victim.start, self.folder)
        try:
            with contextlib.suppress(TimeoutError):
                async with asyncio.timeout(patience):
                    await self.settle()
                    await self.fill_the_disk(daemon)
                    await self.settle()
            assert daemon.is_alive()
        finally:
            daemon.kill()
            for person in self.people:
                person.cancel()

    async def settle(self):
        while not self.store.read(self.over):
            await asyncio.sleep(0.3)
            await self.heal()

    def count(self, work):
        entries = list(journal.after(work.tx))
        cases = {case.connection.id: case for case in work.cases()}

        def each(event):
            return Counter(
                cases[e.connection_id].connection.name for e in entries if e.event == event
            )

        notes = Counter(entry.facts["text"] for entry in entries if entry.event == "note")
        rules = inbox.count_by_rule(work.tx)
        handled = sum(count for rule, count in rules.items() if rule not in (None, inbox.PARKED))
        unheard = sum(person.cancelled() or not person.done() for person in self.people)
        to_partners = [mail for mail in self.mail.outgoing.sent if "sftp@" in mail["To"]]
        copies = Counter(mail["Message-ID"] for mail in self.mail.outgoing.sent)
        installs, activated = self.installs(), each("activated")
        set_aside = sum(entry.event == "telegram.parked" for entry in entries)
        return {
            "rotations": len(self.people),
            "activations": len(activated),
            "lost messages": self.delivered - handled + len(set(self.notes) - set(notes)) + unheard,
            "messages set aside": set_aside,
            "lost decisions": len(self.approved - (each("approved") & activated).keys()),
            "activations without approval": len(installs.keys() - self.approved | self.too_early),
            "double activations": sum(count > 1 for count in (installs | activated).values()),
            "commands carried out twice": notes.total() - len(notes),
            # Each partner is owed the key and, once it is active, the notice.
            "partner mails missing or doubled": abs(
                len({mail["Message-ID"] for mail in to_partners})
                - len(self.people)
                - len(activated)
            ),
            "breaks in the journal": int(journal.first_break(entries) is not None),
            "mails sent": len(copies),
            "mails resent, with the same Message-ID": copies.total() - len(copies),
        }


async def weather(folder, *, kills, seed, patience=60):
    async with (
        mail_servers() as mail,
        TelegramStandIn(users=[1, 2, 3]) as telegram,
        ClaudeStandIn() as claude,
        SftpServer(folder / "partners") as sftp,
    ):
        with Airtable() as airtable:
            storm = Storm(folder, mail, telegram, claude, airtable, sftp)
            with contextlib.closing(storm.store):
                await storm.rage(kills, seed)
                await storm.calm(patience)
                return storm.store.read(storm.count)
