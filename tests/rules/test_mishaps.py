"""When things go wrong halfway: no flow is cut, and nothing is left behind."""

from datetime import date, timedelta

import pytest

from bot.agents import communication
from bot.agents.technical import custody
from bot.keys.private import generate
from bot.rotation import actions as do
from bot.rotation.model import Algorithm, Basis, Status
from bot.rotation.progress import Progress
from bot.rotation.replies import Intent, Reading
from bot.store import keyring
from bot.targets.contract import OutcomeUnknown
from tests.desk import APPROVER, body, refused

LOGIN = {"host": "acme.example", "account": "bank"}
ONE_KEY = Reading(Intent.ONE_KEY_ONLY)


@pytest.fixture
def desk(automated):
    return automated


def key(desk, fingerprint):
    return desk.store.read(lambda work: keyring.find(work.tx, fingerprint))


async def rotated_once(desk, name="Acme", **fields):
    number = await desk.confirmed(name, **fields)
    await desk.approve(number)
    await desk.do(do.Retire(number))
    await desk.wait(days=1)
    return number


async def proven_again(desk, number, **how):
    await desk.do(do.Rotate(number, **how))
    desk.install(number)
    await desk.reply(number)


async def inbound(desk, platform, **fields):
    old = generate(Algorithm.ED25519).public
    number = desk.add(direction="inbound", account="acme", **fields)
    platform.keys[number].append(old)
    desk.store.write(
        lambda work: custody.attach(work.by(desk.actor()), work.case(number), old, current=True)
    )
    await desk.do(do.Scan())
    return number


async def offer(desk, number):
    new = generate(Algorithm.ED25519).public
    await desk.reply(number, "Our key.", keys=(new.line,), verified=True)
    return new


@pytest.mark.parametrize("how", ["leaked", "compromised", "cancelled"])
async def test_a_dropped_key_that_the_partner_installed_is_named_for_removal(desk, how):
    acme = await desk.confirmed()
    dropped, before = desk.case(acme).latest.new_key, len(desk.mails_to("acme"))
    if how == "leaked":
        desk.store.write(custody.ban, key(desk, dropped).public)
        await desk.do(do.Resume(acme))
    elif how == "compromised":
        await desk.do(do.Rotate(acme, compromised=True))
    else:
        await desk.do(do.Cancel(acme, date(2027, 1, 5)))
        await desk.wait(days=1)
    desk.install(acme)
    await desk.reply(acme)
    await desk.approve(acme)
    await desk.wait(days=8)
    assert any(dropped in body(mail) for mail in desk.mails_to("acme")[before:])


async def test_removal_is_not_proven_while_an_older_key_logs_in(desk):
    acme = await rotated_once(desk)
    for _ in range(2):
        await proven_again(desk, acme)
        await desk.approve(acme)
    rotation = desk.case(acme).latest
    desk.installed["acme.example"].remove(rotation.old_key)
    await desk.reply(acme, "Removed.")
    assert rotation.older_keys[0] in desk.installed["acme.example"]
    assert desk.case(acme).latest.release is not Basis.PROVEN


async def test_rollback_does_not_go_to_a_key_that_a_one_key_partner_replaced(desk, platform):
    acme = await rotated_once(desk)
    await desk.do(do.Rotate(acme))
    await desk.reply(acme, "One key only.", reading=ONE_KEY)
    desk.installed["acme.example"] = {desk.case(acme).latest.new_key}
    await desk.reply(acme)
    await desk.approve(acme)
    with refused("their_only_key"):
        await desk.do(do.Rollback(acme))
    assert platform.keys[acme][0].fingerprint in desk.installed["acme.example"]


async def test_a_rollback_checklist_is_recalled_once_the_old_key_is_proven_gone(make_desk):
    desk = make_desk()
    acme = desk.add(**LOGIN)
    old = generate(Algorithm.ED25519)
    desk.store.write(
        lambda work: custody.attach(work.by(desk.actor()), work.case(acme), old, current=True)
    )
    await proven_again(desk, acme)
    await desk.approve(acme)
    await desk.do(do.Done(acme))
    await desk.do(do.Rollback(acme))
    await desk.reply(acme, "Old key removed.")
    assert desk.case(acme).latest.release is Basis.PROVEN
    with refused("no_checklist"):
        await desk.do(do.Done(acme, "rollback"))
    assert desk.case(acme).connection.active_key != old.public.fingerprint


async def test_a_one_key_partner_is_switched_at_the_agreed_time_and_checked(desk, platform):
    acme = await desk.emailed(**LOGIN)
    await desk.reply(acme, "One key only.", reading=ONE_KEY)
    await desk.do(do.Schedule(acme, desk.clock.now + timedelta(hours=11)))
    await desk.approve(acme)
    await desk.wait(hours=10, minutes=59)
    assert platform.calls == []
    await desk.wait(minutes=1)
    case = desk.case(acme)
    assert (case.status, case.connection.trouble) == (Status.ACTIVATED, "active_key_fails")


async def test_a_one_key_partner_is_not_told_to_add_beside(desk):
    acme = await desk.emailed(**LOGIN)
    await desk.reply(acme, "One key only.", reading=ONE_KEY)
    await desk.wait(days=11)
    assert (len(desk.mails_to("acme")), desk.case(acme).status) == (1, Status.WAITING)


async def test_a_second_key_holds_back_the_first(desk, platform):
    acme = await inbound(desk, platform, window="mon 20:00-23:00")
    first = await offer(desk, acme)
    await desk.approve(acme)
    await offer(desk, acme)
    assert [one.reason for one in desk.proposals()] == ["second_key"]
    await desk.wait(hours=11)
    assert (first in platform.keys[acme], len(desk.proposals())) == (False, 1)


async def test_a_host_key_change_found_by_the_weekly_check_stops_the_rotation(desk):
    acme = await rotated_once(desk)
    await desk.do(do.Set(acme, {"freeze": "2027-01-05..2027-01-13"}))
    await proven_again(desk, acme)
    await desk.approve(acme)
    desk.host_key = generate(Algorithm.ED25519).public.line
    await desk.wait(days=7)
    assert desk.case(acme).connection.trouble == "host_key_changed"
    await desk.wait(days=2)
    case = desk.case(acme)
    assert (case.status, case.connection.trouble) == (Status.ESCALATED, "host_key_changed")


async def test_resume_does_not_pass_over_a_changed_host_key(desk):
    acme = await desk.confirmed()
    desk.host_key = generate(Algorithm.ED25519).public.line
    await desk.do(do.Probe(acme))
    with refused("host_key_first"):
        desk.act(do.Resume(acme))


async def test_a_key_refused_during_a_hold_is_not_activated(desk, platform):
    acme = await desk.confirmed(window="mon 20:00-23:00")
    await desk.approve(acme)
    await desk.do(do.Hold(acme))
    desk.installed["acme.example"].clear()
    await desk.do(do.Probe(acme))
    await desk.do(do.Resume(acme))
    await desk.wait(hours=11)
    assert platform.calls == []


async def test_cancel_keeps_a_key_that_may_be_live(desk, platform):
    acme = await desk.confirmed()
    platform.fault = OutcomeUnknown("timeout")
    await desk.approve(acme)
    rotation = desk.case(acme).latest
    assert rotation.escalation == "outcome_unknown"
    with refused("look_first"):
        await desk.do(do.Cancel(acme, date(2027, 2, 1)))
    assert key(desk, rotation.new_key).held


async def test_a_freeze_declared_later_holds_a_scheduled_activation(desk, platform):
    acme = await desk.confirmed()
    await desk.do(do.Schedule(acme, desk.clock.now + timedelta(days=2)))
    await desk.approve(acme)
    await desk.do(do.Set(acme, {"freeze": "2027-01-05..2027-01-20"}))
    await desk.wait(days=2)
    assert platform.calls == []


async def test_the_old_inbound_key_outlasts_a_freeze_and_its_weekend(desk, platform):
    acme = await inbound(desk, platform, freeze="2027-01-08..2027-01-15")
    new = await offer(desk, acme)
    await desk.approve(acme)
    platform.seen.add(new.fingerprint)
    await desk.wait(days=13)  # Sunday the 17th.
    assert len(platform.keys[acme]) == 2
    await desk.wait(days=1)
    assert len(platform.keys[acme]) == 1


async def test_the_rotation_of_a_compromised_key_cannot_be_dropped(desk):
    acme = await rotated_once(desk)
    await desk.do(do.Rotate(acme, compromised=True))
    with refused("must_replace"):
        desk.act(do.Cancel(acme, date(2027, 1, 20)))


async def test_a_corrected_expiry_moves_the_partners_deadline(desk):
    acme = await desk.emailed(days=59)
    await desk.do(do.Set(acme, {"expires_on": "2027-01-25"}))
    rotation = desk.case(acme).open
    assert (rotation.deadline <= date(2027, 1, 25), rotation.old_expires_on) == (
        True,
        date(2027, 1, 25),
    )


async def test_a_corrected_expiry_replaces_the_next_attempt(desk):
    acme = await desk.emailed()
    await desk.do(do.Cancel(acme, date(2027, 1, 11)))
    await desk.do(do.Set(acme, {"expires_on": "2028-02-23"}))
    await desk.wait(days=8)
    assert len(desk.mails_to("acme")) == 1


async def test_no_refusal_is_claimed_without_a_login(desk):
    acme = await desk.emailed(**LOGIN)
    for _ in range(3):
        await desk.reply(acme)
    desk.install(acme)
    await desk.reply(acme, "Fixed now.")
    claimed = [one.reply.text for one in desk.proposals() if one.reason == "login_refused"]
    await desk.wait(days=11)
    assert (claimed != ["Fixed now."], desk.case(acme).status) == (True, Status.CONFIRMED)


async def test_a_reminder_by_hand_tries_the_key_first(desk):
    acme = await desk.emailed(**LOGIN)
    desk.install(acme)
    await desk.do(do.Remind(acme))
    assert len(desk.mails_to("acme")) == 1


async def test_a_mended_address_gets_the_first_mail_again(desk):
    acme = await desk.emailed()
    address = "sftp@acme.example"
    desk.store.write(lambda work: communication.bounced(work, work.case(acme).connection, address))
    await desk.wait(days=10)
    await desk.do(do.Set(acme, {"contacts": [address]}))
    await desk.wait(days=1)
    last = "last reminder" in body(desk.mails_to("acme")[-1])
    assert (last, desk.case(acme).status) == (False, Status.EMAILED)


async def test_an_early_rotation_does_not_give_a_key_two_years(desk):
    desk.restart(policy={"keep_anniversary": True})
    acme = await rotated_once(desk)
    await proven_again(desk, acme, compromised=True)
    await desk.approve(acme)
    assert (desk.case(acme).connection.expires_on - desk.clock.now.date()).days <= 365 + 60


def test_an_endless_freeze_is_refused(desk):
    with refused("bad_freeze"):
        desk.add(freeze="2027-01-01..9999-12-31")


async def test_the_card_says_that_the_server_refused_the_key(desk):
    acme = await desk.emailed(**LOGIN)
    await desk.reply(acme)
    await desk.do(do.Confirm(acme))
    assert "refus" in desk.told(APPROVER)[-1]


async def test_an_adopted_rotation_can_be_started_again_after_a_rejection(desk):
    fields = {"partner": "Beta", "expires_on": "2027-02-20", "contacts": ["a@beta.example"]}
    beta = desk.act(do.Add(fields, Progress(Status.WAITING)))[0].connection_id
    await desk.do(do.Scan())
    await desk.do(do.Reject(desk.proposals()[0].id))
    await desk.do(do.Rotate(beta))
    assert not desk.case(beta).open.lacks_adopted_key
