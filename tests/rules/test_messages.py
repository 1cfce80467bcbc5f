"""What each person reads: it says what happened, what follows, and nothing twice."""

import email
import email.policy
from datetime import date, timedelta

import pytest

from bot.agents import upkeep
from bot.keys.private import generate
from bot.keys.redact import REMOVED
from bot.mail.compose import compose
from bot.rotation import actions as do
from bot.rotation.model import Algorithm
from bot.rotation.replies import Intent, Reading
from bot.store import journal
from bot.sync import notes
from bot.views.journal import lines, worth_reading
from bot.views.message import texts_for
from bot.views.upkeep import held_back
from tests.desk import APPROVER, MONDAY, OPERATOR, SECURITY, body, refused

LOGIN = {"host": "acme.example", "account": "bank"}


def last(desk, words, person=OPERATOR):
    return [one for name, one in desk.messages if name == person and words in one.text][-1]


def labels(message):
    return [button.label for button in message.buttons]


async def complete(desk):
    acme = await desk.confirmed()
    await desk.approve(acme)
    await desk.do(do.Retire(acme))
    return acme


async def test_a_partners_reply_is_shown_with_what_follows(desk):
    await desk.confirmed()
    assert last(desk, "wrote to us").text.endswith(
        f"Next: waiting for approval → {APPROVER}, {SECURITY}"
    )


@pytest.mark.parametrize(("known", "said"), [(True, "asks them"), (False, "has not answered")])
async def test_operators_hear_why_a_key_was_turned_down(make_desk, known, said):
    desk = make_desk()
    acme = await desk.emailed(direction="inbound")
    await desk.reply(acme, key_faults=("keys.private",), known_contact=known)
    told = last(desk, "cannot be used").text
    assert "held a private key" in told and said in told
    assert len(desk.mails_to("acme.example")) == 1 + known


async def test_what_was_cut_from_a_reply_is_named_in_the_readers_language(make_desk):
    desk = make_desk(language="fr")
    await desk.reply(await desk.emailed(), f"Voici : {REMOVED}")
    assert "> Voici : [secret retiré]" in desk.told(OPERATOR)[-1]


async def test_an_escalation_gives_each_way_out_on_each_channel(desk):
    await desk.emailed("Acme")
    await desk.wait(days=10)
    card = last(desk, "Automation stops")
    assert labels(card) == ["Resume", "Vouch for it"]
    assert "/cancel Acme DAY" in card.text
    assert "releve cancel Acme DAY" in body(desk.mails_to("security@team")[-1])


async def test_a_changed_host_key_asks_one_question(desk):
    acme = await desk.emailed(**LOGIN)
    await desk.do(do.Probe(acme))
    desk.host_key = generate(Algorithm.ED25519).public.line
    await desk.reply(acme)
    assert [proposal.reason for proposal in desk.proposals()] == ["host_key_changed"]
    assert labels(last(desk, "Automation stops")) == []


async def test_a_proposal_names_the_commands_of_its_channel(desk):
    desk.store.write(upkeep.pause_after_restore, "backup.db")
    await desk.settle()
    assert "/plan shows" in desk.told(OPERATOR)[-1]
    desk.restart(telegram=None)
    await desk.do(do.Reject(desk.proposals()[0].id))
    await desk.wait(days=1)
    assert "`releve plan` shows" in body(desk.mails_to("operator@team")[0])


def test_a_restore_lists_nothing_of_a_cancelled_rotation(desk):
    acme, beta = desk.add("Acme"), desk.add("Beta")
    for action in do.Rotate(acme), do.Rotate(beta), do.Cancel(beta, date(2027, 2, 1)):
        desk.act(action)
    listed = desk.store.read(held_back, texts_for(desk.settings))
    assert "Acme" in listed and "Beta" not in listed


@pytest.mark.parametrize(("days", "warned"), [(49, False), (50, True)])
async def test_cancelling_past_the_expiry_is_said(desk, days, warned):
    acme = await desk.emailed(days=50)
    entries = await desk.do(do.Cancel(acme, MONDAY.date() + timedelta(days=days)))
    said = desk.store.read(lines, texts_for(desk.settings), entries)
    assert ("will be overdue" in said[-1]) == warned


async def test_whoever_says_done_on_telegram_is_not_told_again(desk):
    acme = await desk.confirmed()
    await desk.approve(acme)
    await desk.do(do.Done(acme))
    assert not any("new key activated" in text for text in desk.told(OPERATOR))
    assert "new key activated" in desk.told(APPROVER)[-1]


async def test_a_refusal_that_comes_after_the_activation_names_the_remedy(automated):
    acme = await automated.confirmed()
    await automated.approve(acme)
    with refused("too_late_to_refuse"):
        await automated.approve(acme, SECURITY, approve=False)


@pytest.mark.parametrize("installed", [True, False])
async def test_the_login_before_a_reminder_is_reported_if_it_spared_it(desk, installed):
    acme = await desk.emailed(**LOGIN)
    if installed:
        desk.install(acme)
    await desk.do(do.Remind(acme))
    assert any("result of the login" in text for text in desk.told(OPERATOR)) == installed
    assert len(desk.mails_to("acme.example")) == 2 - installed


async def test_weekly_checks_bury_neither_the_history_nor_the_tables_notes(automated):
    desk, t = automated, texts_for(automated.settings)
    acme = await complete(desk)
    before = desk.store.read(notes.lines, t, acme, 0)
    await desk.wait(days=22)
    assert desk.store.read(notes.lines, t, acme, 0) == before
    entries = desk.store.read(lambda work: journal.of_connection(work.tx, acme))
    first, second, third = desk.journal("checked")
    assert worth_reading(entries) == [one for one in entries if one not in (first, second)]
    assert entries[-1] == third


async def test_a_key_that_stopped_working_comes_with_what_to_do(automated):
    await complete(automated)
    automated.installed.clear()
    await automated.wait(days=7)
    alert = last(automated, "Transfers may have stopped")
    assert labels(alert) == ["Try a login"]


async def test_a_compromised_key_stays_urgent_for_everyone(desk):
    await desk.do(do.Rotate(await desk.emailed(), compromised=True))
    await desk.wait(days=1)
    reminder = body(desk.mails_to("acme.example")[-1])
    assert "this is urgent" in reminder and "more time" not in reminder
    assert "Acme: KEY COMPROMISED, waiting for the partner" in desk.told(OPERATOR)[-1]


async def test_a_partner_with_one_key_is_asked_to_replace_it_not_to_remove_it(automated):
    desk = automated
    acme = await desk.emailed(**LOGIN)
    await desk.reply(acme, reading=Reading(Intent.ONE_KEY_ONLY))
    await desk.do(do.Schedule(acme, MONDAY + timedelta(hours=2)))
    await desk.approve(acme)
    await desk.wait(hours=2)
    assert "please replace it now" in body(desk.mails_to("acme.example")[-1])


def test_a_subject_arrives_as_written_wherever_its_line_is_folded(desk):
    for length in range(1, 80):
        subject = f"{'x' * length} : renouvellement de la clé d’Épsilon à vérifier [RLV-AAAA-BBBB]"
        mail = compose(desk.settings, nonce="n", to=["a@b.c"], subject=subject, body="", now=MONDAY)
        arrived = email.message_from_bytes(mail.as_bytes(), policy=email.policy.default)
        assert arrived["Subject"] == mail["Subject"] == subject


def briefings(desk, person=OPERATOR):
    return [text for text in desk.told(person) if "Briefing of" in text]


async def test_a_quiet_week_brings_one_briefing(desk):
    desk.add(days=300)
    await desk.do(do.Scan())
    await desk.wait(days=13)
    assert [text.partition(",")[0] for text in briefings(desk)] == [
        "Briefing of 4 January 2027",
        "Briefing of 11 January 2027",
    ]


async def test_while_a_partner_is_awaited_each_working_day_has_its_briefing(desk):
    await desk.emailed()
    await desk.wait(days=6)
    assert len(briefings(desk)) == 5


async def test_a_missing_contact_alarms_everyone_only_once_it_holds_up_a_rotation(desk):
    desk.add(days=70, contacts=[])
    await desk.wait(days=9)
    assert len(briefings(desk)) == 7 and not briefings(desk, APPROVER)
    await desk.wait(days=1)
    assert "(LATE)" in briefings(desk, APPROVER)[0]


@pytest.mark.parametrize(("days", "read_on"), [(65, "11 January"), (5, "9 January")])
async def test_an_alert_disturbs_a_weekend_only_if_it_cannot_wait(desk, days, read_on):
    desk.add(days=days, protocol="ftps")
    await desk.wait(days=4)
    desk.messages.clear()
    await desk.wait(days=3)
    assert briefings(desk)[0].startswith(f"ALERT: Briefing of {read_on} 2027, alerts: 1")
    assert "renew it outside Relève" in briefings(desk)[0]
    assert "Nothing needs anyone" not in briefings(desk)[0]


async def test_the_team_learns_that_scans_were_missed(desk):
    await desk.wait(days=2)
    assert not desk.journal("scans_missed")
    await desk.wait(hours=7 * 24)
    assert "No scan between 6 January 2027 and 13 January 2027" in briefings(desk)[-1]


async def test_a_partner_who_confirms_after_the_escalation_is_no_longer_called_silent(desk):
    acme = await desk.emailed(**LOGIN)
    await desk.wait(days=10)
    desk.install(acme)
    await desk.reply(acme)
    assert "Next: confirmed since the escalation" in last(desk, "wrote to us").text
