"""The mail lane, against a real SMTP server that says no in each of its ways."""

from datetime import date

import pytest

from bot.delivery.lane import Lane
from bot.delivery.mail import MailCourier
from bot.faults import Unavailable
from bot.mail import smtp
from bot.mail.compose import compose
from bot.mail.smtp import Mailer
from bot.rotation import actions as do
from bot.rotation.model import Status
from bot.store import letters, outbox
from tests.desk import MONDAY, OPERATOR, make_settings

FIRST, SECOND = "sftp@acme.example", "network@acme.example"


@pytest.fixture
def desk(make_desk, servers):
    desk = make_desk(mail=servers.settings)
    desk.lanes["mail"] = Lane(desk.store, "mail", MailCourier(Mailer(desk.settings)))
    return desk


async def test_a_deferred_mail_is_not_marked_sent_and_keeps_its_message_id(desk, servers):
    servers.outgoing.answer = "451 4.3.0 Try again later"
    acme = await desk.emailed()
    assert desk.case(acme).status is Status.NEW
    pending = desk.store.read(lambda work: outbox.pending(work.tx))
    [owed] = [one for one in pending if one.effect.kind == "partner_mail"]

    servers.outgoing.answer = None
    await desk.wait(minutes=1)
    assert desk.case(acme).status is Status.EMAILED
    assert [mail["Message-ID"] for mail in servers.outgoing.sent] == [
        f"<releve.{owed.nonce}@team.example>"
    ]


async def test_a_rejected_mail_escalates(desk, servers):
    servers.outgoing.answer = "554 5.7.1 Message content rejected"
    assert desk.case(await desk.emailed()).latest.escalation == "mail_rejected"


@pytest.mark.parametrize(
    "answer", ["550 5.4.5 Daily user sending limit exceeded", "554 5.2.252 SendAsDenied", "421 Bye"]
)
async def test_a_fault_of_our_account_is_an_outage_and_escalates_nothing(desk, servers, answer):
    servers.outgoing.answer = answer
    acme = desk.add()
    with pytest.raises(Unavailable, match=answer):
        await desk.do(do.Scan())
    servers.outgoing.answer = None
    await desk.settle()
    assert desk.case(acme).status is Status.EMAILED


async def test_a_refused_recipient_is_noticed_while_the_other_gets_the_mail(desk, servers):
    servers.outgoing.refused[SECOND] = "550 5.1.1 User unknown in relay recipient table"
    case = desk.case(await desk.emailed(contacts=[FIRST, SECOND]))
    assert (case.latest.emailed_to, case.connection.bounced) == ((FIRST,), (SECOND,))


@pytest.mark.parametrize("answer", ["554 5.7.1 Relay access denied", "450 4.2.0 Greylisted"])
async def test_a_refusal_that_is_not_the_addresses_fault_keeps_the_contact(desk, servers, answer):
    servers.outgoing.refused[FIRST] = answer
    acme = await desk.emailed()
    for _ in range(8):
        await desk.wait(minutes=30)
    assert desk.case(acme).connection.bounced == ()
    assert sum(answer in told for told in desk.told(OPERATOR)) == 1
    servers.outgoing.refused.clear()
    await desk.wait(hours=1)
    assert desk.case(acme).status is Status.EMAILED


async def test_a_deferred_recipient_alone_gets_the_same_mail_later(desk, servers):
    servers.outgoing.refused[SECOND] = "450 4.2.0 Greylisted"
    acme = await desk.emailed(contacts=[FIRST, SECOND])
    assert desk.case(acme).status is Status.EMAILED
    await desk.wait(minutes=1)
    servers.outgoing.refused.clear()
    await desk.wait(minutes=5)

    assert servers.outgoing.envelopes == [[FIRST], [SECOND]]
    assert len({mail.as_bytes() for mail in servers.outgoing.sent}) == 1
    [letter] = desk.store.read(lambda work: letters.thread(work.tx, 1))
    assert letter.recipients == (FIRST, SECOND)


async def test_a_recipient_deferred_for_good_holds_back_no_reminder(desk, servers):
    servers.outgoing.refused[SECOND] = "450 4.1.2 Domain not found"
    acme = await desk.emailed(contacts=[FIRST, SECOND])
    for _ in range(6):
        await desk.wait(minutes=10)
    assert sum(f"did not reach {SECOND}" in told for told in desk.told(OPERATOR)) == 1
    await desk.wait(days=3)
    assert (desk.case(acme).reminders, servers.outgoing.envelopes) == (1, [[FIRST], [FIRST]])


async def test_a_dead_or_silent_server_is_an_outage(desk, servers, monkeypatch):
    monkeypatch.setattr(smtp, "TIMEOUT", 0.1)
    desk.add()
    servers.smtp.hang()
    with pytest.raises(Unavailable, match="Timed out"):
        await desk.do(do.Scan())
    await servers.smtp.stop()
    with pytest.raises(Unavailable, match="Error connecting"):
        await desk.settle()
    await servers.smtp.start()
    await desk.settle()
    assert desk.journal("mail_in_doubt") == []  # No mail had begun.


def after_taking_the_next_mail(servers, mishap):
    take = servers.outgoing.handle_DATA

    async def once(*arguments):
        del servers.outgoing.handle_DATA
        answer = await take(*arguments)
        await mishap()
        return answer

    servers.outgoing.handle_DATA = once


@pytest.mark.parametrize("still_wanted", [True, False])
async def test_a_mail_whose_answer_was_lost_is_journaled_as_in_doubt(desk, servers, still_wanted):
    acme = await desk.emailed()
    after_taking_the_next_mail(servers, servers.smtp.stop)
    with pytest.raises(Unavailable):
        await desk.do(do.Remind(acme))
    if not still_wanted:
        desk.act(do.Confirm(acme))
    await servers.smtp.start()
    await desk.settle()

    [doubt] = desk.journal("mail_in_doubt")
    assert doubt.facts["message_id"] == servers.outgoing.to(FIRST)[1]["Message-ID"]
    assert desk.case(acme).reminders == len(desk.journal("mail_sent")) - 1 == int(still_wanted)


async def test_so_is_one_that_was_leaving_when_the_daemon_died(desk):
    acme = await desk.emailed()
    desk.act(do.Remind(acme))
    desk.store.write(lambda work: outbox.claim(work.tx, "mail", work.now))
    desk.restart()
    await desk.do(do.Cancel(acme, date(2027, 2, 1)))
    await desk.lanes["mail"].turn(idle=0)
    assert [entry.facts["template"] for entry in desk.journal("mail_in_doubt")] == ["reminder"]
    assert (len(desk.journal("mail_sent")), desk.mails_to(FIRST)) == (1, [])


async def test_nothing_is_sent_in_clear_where_starttls_is_asked_for(tmp_path, servers):
    mail = servers.settings
    mail["smtp"] |= {"security": "starttls", "password": "secret"}
    settings = make_settings(tmp_path, mail=mail)
    note = compose(settings, nonce="1", to=[FIRST], subject="Key", body="", now=MONDAY)
    with pytest.raises(Unavailable, match="STARTTLS"):
        await Mailer(settings).send(note)
    assert servers.outgoing.sent == []


def test_a_long_message_id_stays_readable_in_the_thread(tmp_path):
    ids = [f"<releve.{n * 32}@file-transfer.payments.a-long-bank-name.example>" for n in "ab"]
    facts = {"to": [FIRST], "subject": "Clé", "body": "", "now": MONDAY, "thread": ids}
    sent = compose(make_settings(tmp_path), nonce="1", **facts).as_bytes()
    assert [sent.count(one.encode()) for one in ids] == [1, 2]
