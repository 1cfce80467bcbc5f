"""After activation: the old key's removal, rollback, compromise and drift."""

from datetime import date

import pytest

from bot.agents.technical import custody
from bot.faults import Rejected
from bot.rotation import actions as do
from bot.rotation.model import Basis, Status
from bot.store import keyring
from tests.desk import OPERATOR, body, refused


@pytest.fixture
def desk(automated):
    return automated


async def rotated_again(desk, number, **how):
    await desk.do(do.Rotate(number, **how))
    desk.install(number)
    await desk.reply(number)
    await desk.approve(number)


@pytest.fixture
async def acme(desk):
    """Just activated for the second time, so that we hold its old key."""
    number = await desk.confirmed()
    await desk.approve(number)
    await desk.do(do.Retire(number))
    await desk.wait(days=1)
    await rotated_again(desk, number)
    return number


def key(desk, fingerprint):
    return desk.store.read(lambda work: keyring.find(work.tx, fingerprint))


async def test_removal_is_proven_by_three_logins_then_the_old_key_is_destroyed(desk, acme):
    rotation = desk.case(acme).latest
    await desk.wait(days=7)
    await desk.reply(acme, "Removed!")
    assert [proposal.reason for proposal in desk.proposals()] == ["old_key_remains"]
    assert key(desk, rotation.old_key).held

    desk.installed["acme.example"].remove(rotation.old_key)
    await desk.reply(acme, "Really removed.")
    tried = [fingerprint for _, fingerprint in desk.logins[-3:]]
    assert tried == [rotation.new_key, rotation.old_key, rotation.new_key]
    assert (desk.case(acme).open, desk.case(acme).latest.release) == (None, Basis.PROVEN)
    assert not key(desk, rotation.old_key).held


async def test_a_locked_account_is_no_proof_of_removal(desk, acme):
    desk.installed["acme.example"].clear()
    await desk.reply(acme, "Removed!")
    case = desk.case(acme)
    assert (case.latest.released_at, case.connection.trouble) == (None, "active_key_fails")


async def test_the_partner_is_chased_and_then_an_operator_inherits_the_wait(desk, acme):
    before = len(desk.mails_to("acme"))
    await desk.wait(days=21)
    assert len(desk.mails_to("acme")) - before == 4
    assert "has not given up the old key: call them" in desk.told(OPERATOR)[-1]
    assert desk.case(acme).status is Status.ACTIVATED


async def test_rollback_restores_key_and_expiry_and_needs_a_new_approval(desk, platform, acme):
    rotation = desk.case(acme).latest
    await desk.do(do.Rollback(acme))
    case = desk.case(acme)
    assert [installed.fingerprint for installed in platform.keys[acme]] == [rotation.old_key]
    assert (case.connection.active_key, case.status) == (rotation.old_key, Status.ESCALATED)
    assert case.connection.expires_on == date(2028, 1, 4)
    assert "keep both keys in place" in body(desk.mails_to("acme")[-1])

    await desk.do(do.Resume(acme))
    assert (desk.case(acme).status, desk.case(acme).request.state) == (Status.CONFIRMED, "pending")


async def test_there_is_no_way_back_to_a_removed_or_banned_key(desk, acme):
    await desk.do(do.Retire(acme))
    with refused("old_key_gone"):
        desk.act(do.Rollback(acme))
    await rotated_again(desk, acme, compromised=True)
    with refused("old_key_banned"):
        desk.act(do.Rollback(acme))


async def test_a_compromised_key_is_banned_chased_daily_and_still_needs_approval(desk, acme):
    leaked, left_over = desk.case(acme).latest.new_key, desk.case(acme).latest.old_key
    await desk.do(do.Rotate(acme, compromised=True))
    assert key(desk, leaked).banned_at
    assert "compromised" in desk.mails_to("security@")[-1]["Subject"]
    assert desk.mails_to("acme")[-1]["Subject"].startswith("URGENT")
    await desk.wait(days=1)
    assert desk.case(acme).reminders == 1

    desk.install(acme)
    await desk.reply(acme)
    assert desk.case(acme).connection.active_key == leaked
    await desk.approve(acme)
    asked = body(desk.mails_to("acme")[-1])
    assert "remove our old key from your server now" in asked
    assert leaked in asked and left_over in asked


async def test_rotating_everyone_is_one_proposal(desk):
    numbers = [desk.add(name) for name in ("Acme", "Beta")]
    desk.add("Gamma", protocol="pgp")
    await desk.do(do.RotateAll(compromised=True))
    assert desk.mails_to("sftp@") == []
    await desk.do(do.Accept(desk.proposals()[0].id))
    assert [desk.case(number).latest.compromised for number in numbers] == [True, True]


async def test_a_leaked_pending_key_is_replaced_and_a_leaked_active_one_is_not_cut(desk, acme):
    active = desk.case(acme).connection.active_key
    desk.store.write(custody.ban, key(desk, active).public)
    assert desk.proposals()[0].actions == (do.Rotate(acme, compromised=True),)
    assert desk.case(acme).connection.active_key == active

    beta = await desk.confirmed("Beta")
    leaked = desk.case(beta).latest.new_key
    desk.store.write(custody.ban, key(desk, leaked).public)
    await desk.do(do.Resume(beta))
    assert desk.case(beta).latest.new_key not in (None, leaked)
    assert desk.case(beta).latest.new_key in body(desk.mails_to("beta")[-1])


async def test_the_weekly_check_reports_a_key_that_stopped_working_within_the_budget(desk, acme):
    await desk.do(do.Retire(acme))
    desk.installed["acme.example"].clear()
    before = len(desk.logins)
    await desk.wait(days=28)
    assert len(desk.logins) - before == 2
    assert sum("no longer logs in" in mail["Subject"] for mail in desk.mails_to("security@")) == 1


async def test_a_failed_activation_changes_nothing_and_resume_tries_again(desk, platform):
    acme = await desk.confirmed()
    platform.fault = Rejected("disk full")
    await desk.approve(acme)
    assert (desk.case(acme).status, desk.case(acme).connection.active_key) == (
        Status.ESCALATED,
        None,
    )
    platform.fault = None
    await desk.do(do.Resume(acme))
    assert (desk.case(acme).status, len(desk.journal("approved"))) == (Status.ACTIVATED, 1)
