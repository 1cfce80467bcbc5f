"""Replies, clicks, clock jumps and restarts in any order, over two years."""

import asyncio
import contextlib
import tempfile
from collections import Counter
from datetime import timedelta
from pathlib import Path

from hypothesis import HealthCheck, settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, initialize, invariant, rule

from bot.faults import Refusal, Rejected, Unavailable
from bot.keys.private import generate
from bot.keys.tokens import TOKEN
from bot.rotation import actions as do
from bot.rotation.model import Algorithm, Basis, Operation, Status
from bot.rotation.people import Channel, Role
from bot.rotation.replies import Intent, Reading
from bot.rotation.waits import wait_of
from bot.store import journal, keyring, rotations
from bot.targets.contract import OutcomeUnknown
from bot.views import briefing
from bot.views import journal as journal_view
from bot.views import status as status_view
from bot.views.message import texts_for
from bot.web.metrics import Census
from tests.desk import APPROVER, MONDAY, OPERATOR, PEOPLE, REHEARSAL, SECURITY, Desk, body
from tests.platform import TARGETS, Platform

BOTH = {
    "name": "Both",
    "email": "both@team.example",
    "language": "fr",
    "roles": ["operator", "approver"],
}
ROWS = {
    "Acme": {"host": "acme.example", "account": "bank", "target": "platform"},
    "Beta": {"language": "fr"},
    "Gamma": {"direction": "inbound", "target": "platform", "language": "fr"},
    "Delta": REHEARSAL,
}
RANK = [Status.NEW, Status.EMAILED, Status.WAITING, Status.CONFIRMED, Status.ACTIVATED]
SIMPLE = [
    do.Remind,
    do.Probe,
    do.Confirm,
    do.Hold,
    do.Resume,
    do.Done,
    do.Rollback,
    do.Retire,
    do.Rotate,
    do.Archive,
    do.Unarchive,
]

rows = st.sampled_from(range(1, len(ROWS) + 1))
people = st.sampled_from([OPERATOR, "Both", APPROVER, SECURITY])
channels = st.sampled_from([Channel.TELEGRAM, Channel.MAIL, Channel.CLI, Channel.MODEL])


class TwoYears(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.TemporaryDirectory()
        self.runner = asyncio.Runner()
        self.platform = Platform()
        self.desk = Desk(
            Path(self.folder.name),
            self.platform,
            people=[*PEOPLE, BOTH],
            targets=TARGETS,
            policy={"bulk_limit": 3},
        )
        self.read_up_to = 0
        self.approved = {}  # For each rotation, the fingerprint whose approval stands.
        self.took_part = {}
        self.installs = Counter()
        self.rank = {}
        self.in_play, self.census = briefing.InPlay(), Census()

    def teardown(self):
        try:
            # Whatever came before, the two years are played to their end.
            while self.desk.clock.now < MONDAY + timedelta(days=730):
                self.time_passes(180 * 24)
                self.the_rules_hold()
            assert journal.first_break(self.desk.journal()) is None
        finally:
            self.desk.close()
            self.runner.close()
            self.folder.cleanup()

    def run(self, step):
        with contextlib.suppress(Refusal, Unavailable):
            self.runner.run(step)

    def act(self, action, by=OPERATOR, channel=Channel.TELEGRAM, settle=True):
        with contextlib.suppress(Refusal):
            self.desk.act(action, by, channel)
        if settle:
            self.run(self.desk.settle())

    @initialize()
    def the_table_is_loaded(self):
        for name, fields in ROWS.items():
            self.desk.add(name, **fields)
        self.act(do.Scan())

    @rule(hours=st.sampled_from([1, 24, 24, 72, 96, 24 * 8, 24 * 150]))
    def time_passes(self, hours):
        self.run(self.desk.wait(hours=hours))

    @rule(
        mail_down=st.booleans(), fault=st.sampled_from([None, None, Rejected(), OutcomeUnknown()])
    )
    def the_daemon_restarts(self, mail_down, fault):
        self.desk.restart()
        self.desk.mail_fault = Unavailable() if mail_down else None
        self.platform.fault = fault

    @rule(
        row=rows, intent=st.none() | st.sampled_from(Intent), known=st.booleans(), did=st.booleans()
    )
    def a_partner_replies(self, row, intent, known, did):
        case = self.desk.case(row)
        keys = (generate(Algorithm.ED25519).public.line,) * (did and case.connection.inbound)
        if did and case.latest:
            self.desk.installed[case.connection.host] = {case.latest.new_key}
            self.platform.seen.add(case.latest.new_key)
        promised = self.desk.clock.now.date() + timedelta(days=9)
        reading = intent and Reading(intent, promised, "A draft.")
        self.run(
            self.desk.reply(row, reading=reading, known_contact=known, verified=known, keys=keys)
        )

    @rule(row=rows, kind=st.sampled_from(SIMPLE), by=people, channel=channels, settle=st.booleans())
    def someone_acts(self, row, kind, by, channel, settle):
        self.act(kind(row), by, channel, settle)

    @rule(row=rows, change=st.sampled_from(range(5)), by=people)
    def someone_changes_a_row(self, row, change, by):
        now = self.desk.clock.now
        changes = [
            do.Set(row, {"contacts": [f"n{now:%j}@partner.example"]}),
            do.Set(row, {"account": f"a{now:%j}"}),
            do.Cancel(row, now.date() + timedelta(days=3)),
            do.Schedule(row, now + timedelta(hours=24)),
            do.Rotate(row, compromised=True),
        ]
        self.act(changes[change], by)

    @rule(number=st.integers(1, 12), accept=st.booleans(), by=people, channel=channels)
    def someone_clicks(self, number, accept, by, channel):
        self.act((do.Accept if accept else do.Reject)(number), by, channel)

    @rule(
        row=rows,
        stale=st.booleans(),
        yes=st.booleans(),
        by=people,
        channel=channels,
        settle=st.booleans(),
    )
    def someone_decides(self, row, stale, yes, by, channel, settle):
        request = self.desk.case(row).request
        self.act(
            do.Decide(max((request.id if request else 1) - stale, 1), yes), by, channel, settle
        )

    @rule(row=rows, by=st.sampled_from([OPERATOR, "Both"]), approver=people, settle=st.booleans())
    def a_rotation_is_pushed_along(self, row, by, approver, settle):
        """Chance alone seldom gets as far as an activation."""
        self.a_partner_replies(row, None, known=True, did=True)
        self.act(do.Resume(row), by)
        self.act(do.Confirm(row), by)
        self.someone_decides(row, False, True, approver, Channel.TELEGRAM, settle)
        self.act(do.Done(row), by, settle=settle)

    @invariant()
    def the_rules_hold(self):
        self.desk.store.read(self.check)

    def check(self, work):
        entries = list(journal.after(work.tx, self.read_up_to))
        self.read_up_to = journal.head(work.tx).seq
        for entry in entries:
            self.check_entry(entry)
        corrected = {e.rotation_id for e in entries if e.event in ("rolled_back", "corrected")}
        for rotation in rotations.history(work.tx):
            if rotation.id in corrected:
                self.rank.pop(rotation.id, None)
            if rotation.status in RANK:
                assert RANK.index(rotation.status) >= self.rank.get(rotation.id, 0)
                self.rank[rotation.id] = RANK.index(rotation.status)
        for case in work.cases():
            self.check_case(work, case)
        # What is kept from one question to the next is what a fresh reading gives.
        t = texts_for(work.settings)
        kept, fresh = briefing.agenda(work, self.in_play), briefing.agenda(work)
        assert briefing.overview(work, t, kept) == briefing.overview(work, t, fresh)
        assert Counter(self.census.read(work)) == Counter(Census().read(work))

        # The platform saw no key that was not approved, and none twice for one approval.
        asked = Counter(key for op, _, key in self.platform.calls if op is Operation.INSTALL)
        assert asked <= self.installs
        # What the journal calls sent, the server took.
        sent = {e.facts["message_id"] for e in entries if e.event == "mail_sent"}
        assert sent <= {mail["Message-ID"] for mail in self.desk.mails}
        for person in work.settings.people[-2:]:
            said = journal_view.lines(work, texts_for(work.settings, person), entries)
            said += [message.text for _, message in self.desk.messages]
            assert not any(TOKEN.search(text) or "PRIVATE KEY" in text for text in said)
        assert not any("PRIVATE KEY" in body(mail) for mail in self.desk.mails)
        self.desk.messages.clear()
        self.desk.mails.clear()

    def check_entry(self, entry):
        rotation, facts, person = (
            entry.rotation_id,
            entry.facts,
            self.desk.settings.person(entry.actor),
        )
        assert entry.event not in ("step_failed", "delivery_stuck"), facts
        if entry.channel == Channel.MODEL:
            assert entry.event in ("proposed", "held", "mail_queued", "login_ordered")
        if entry.event == "started" or (entry.event == "confirmed" and facts["basis"] == "vouched"):
            self.took_part.setdefault(rotation, set()).add(entry.actor)
        elif entry.event == "approved":
            assert Role.APPROVER in person.roles and entry.channel != Channel.CLI
            assert entry.actor not in self.took_part[rotation]
            assert rotation not in self.approved
            self.approved[rotation] = facts["fingerprint"]
        elif entry.event in ("refused", "request_voided"):
            self.approved.pop(rotation, None)
        elif entry.event == "target_started" and facts["operation"] == "install":
            self.installs[self.approved[rotation]] += 1
        elif entry.event == "activated":
            assert self.approved[rotation] == facts["fingerprint"]
            assert (facts["basis"] == Basis.SIMULATED) == (entry.connection_id == len(ROWS))

    def check_case(self, work, case):
        connection = case.connection
        if active := keyring.find(work.tx, connection.active_key):
            assert active.retired_at is None and active.held != connection.inbound
        if case.open or connection.expires_on < work.today:
            assert wait_of(case, work.policy, work.now)
        for person in work.settings.people[-2:]:
            assert status_view.detail(work, texts_for(work.settings, person), case).body


TestTwoYears = TwoYears.TestCase
TestTwoYears.settings = settings(
    max_examples=12,
    stateful_step_count=40,
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
