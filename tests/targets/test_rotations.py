"""Whole rotations through the real rules and outbox, on real targets and real OpenSSH."""

import asyncio
from datetime import date

import pytest

from bot.agents.technical import custody
from bot.delivery.lane import Lane
from bot.delivery.logins import LoginCourier
from bot.keys.probe import try_login
from bot.rotation import actions as do
from bot.rotation.logins import Login
from bot.rotation.model import Basis, Connection, Operation, Status
from bot.store import keyring
from tests.desk import APPROVER, OPERATOR
from tests.servers.openssh import OpenSSH
from tests.targets.platforms import NEW, OLD, OTHER, secret_file, sftpgo_user
from tests.targets.test_command import is_running, until


@pytest.fixture
def sshd(tmp_path):
    with OpenSSH(tmp_path / "sshd") as server:
        yield server


def know_current_key(desk, number, key):
    actor = desk.actor()
    desk.store.write(
        lambda work: custody.attach(work.by(actor), work.case(number), key, current=True)
    )


async def inbound_approved(desk, account, old=OLD.public):
    number = desk.add(direction="inbound", account=account, target="it")
    if old:
        know_current_key(desk, number, old)
    await desk.do(do.Scan())
    await desk.reply(number, keys=(NEW.public.line,), verified=True)
    await desk.approve(number)
    return number


async def partner_logs_in(sshd, pair):
    row = Connection(partner="Us", expires_on=date(2027, 3, 1), **sshd.login)
    return (await try_login(row, pair, None)).result


def gateway(sshd):
    files = {"path": str(sshd.authorized_keys), "log_file": str(sshd.log_file)}
    return {"it": {"kind": "authorized_keys", "options": "restrict", **files}}


async def test_an_inbound_key_is_retired_once_the_sshd_log_shows_the_new_one(make_desk, sshd):
    sshd.accept(OLD.public)
    desk = make_desk(targets=gateway(sshd))
    acme = await inbound_approved(desk, sshd.account)
    assert desk.case(acme).latest.activation is Basis.TARGET

    assert await partner_logs_in(sshd, OLD) is Login.WORKS
    await desk.do(do.Probe(acme))
    assert desk.case(acme).latest.release is None

    assert await partner_logs_in(sshd, NEW) is Login.WORKS
    await desk.wait(days=8)
    assert (desk.case(acme).open, desk.case(acme).latest.release) == (None, Basis.PROVEN)
    assert await partner_logs_in(sshd, OLD) is Login.REFUSED
    assert await partner_logs_in(sshd, NEW) is Login.WORKS

    sshd.accept(NEW.public, OTHER.public)
    await desk.wait(days=8)
    assert desk.case(acme).connection.trouble == "unapproved_key"


async def test_a_partner_who_went_back_to_the_old_key_is_not_cut_off(make_desk, sshd):
    sshd.accept(OLD.public)
    desk = make_desk(targets=gateway(sshd))
    acme = await inbound_approved(desk, sshd.account)
    await partner_logs_in(sshd, NEW)
    await desk.do(do.Probe(acme))
    await partner_logs_in(sshd, OLD)
    await desk.wait(days=8)
    assert desk.case(acme).latest.escalation == "retire_failed"
    assert await partner_logs_in(sshd, OLD) is Login.WORKS

    await partner_logs_in(sshd, NEW)
    await desk.do(do.Resume(acme))
    assert await partner_logs_in(sshd, OLD) is Login.REFUSED


async def test_an_unseen_inbound_key_is_left_to_a_person(make_desk, sshd):
    sshd.accept(OLD.public)
    desk = make_desk(targets=gateway(sshd))
    acme = await inbound_approved(desk, sshd.account, old=None)
    await partner_logs_in(sshd, NEW)
    await desk.wait(days=8)
    rotation = desk.case(acme).open
    assert (rotation.operation, rotation.operation_by_hand) == (Operation.RETIRE, True)
    assert await partner_logs_in(sshd, OLD) is Login.WORKS


async def test_an_outbound_keys_removal_is_proven_then_it_is_destroyed(make_desk, sshd, tmp_path):
    job = secret_file(tmp_path / "job" / "key", OLD.private)
    desk = make_desk(targets={"it": {"kind": "key_file", "path": job}})
    desk.lanes["logins"] = Lane(desk.store, "logins", LoginCourier())
    acme = desk.add(target="it", **sshd.login)
    know_current_key(desk, acme, OLD)
    await desk.do(do.Scan())
    fingerprint = desk.case(acme).open.new_key
    new = desk.store.read(lambda work: keyring.pair(work.tx, work.vault, fingerprint))
    sshd.accept(OLD.public, new.public)
    await desk.reply(acme)
    await desk.approve(acme)
    assert job.read_bytes() == new.private
    assert desk.case(acme).connection.host_key == sshd.host_key.line

    await desk.wait(days=7)
    await desk.reply(acme, "Removed.")
    assert desk.case(acme).latest.release is None

    sshd.accept(new.public)
    await desk.reply(acme, "Really removed.")
    results = [entry.facts["result"] for entry in desk.journal("login")]
    assert results[-3:] == ["works", "refused", "works"]
    assert (desk.case(acme).open, desk.case(acme).latest.release) == (None, Basis.PROVEN)
    assert list(job.parent.iterdir()) == [job]
    assert not desk.store.read(lambda work: keyring.find(work.tx, OLD.public.fingerprint)).held


async def test_a_first_rotation_rolls_back_to_a_key_that_releve_never_saw(make_desk, tmp_path):
    job = secret_file(tmp_path / "job" / "key", OLD.pem())
    desk = make_desk(targets={"it": {"kind": "key_file", "path": job}})
    acme = await desk.confirmed(target="it")
    await desk.approve(acme)
    assert job.read_bytes() != OLD.pem()
    await desk.do(do.Rollback(acme))
    assert (job.read_bytes(), desk.case(acme).status) == (OLD.pem(), Status.ESCALATED)


async def test_a_failure_names_its_cause_and_resume_needs_no_second_approval(make_desk, tmp_path):
    desk = make_desk(targets={"it": {"kind": "key_file", "path": tmp_path / "key"}})
    acme = await desk.confirmed(target="it")
    await desk.approve(acme)
    assert "key does not exist" in desk.told(OPERATOR)[-1]
    secret_file(tmp_path / "key", b"")
    await desk.do(do.Resume(acme))
    assert desk.case(acme).status is Status.ACTIVATED


def program(folder, install, **settings):
    """A platform that keeps the key in use in a file, and counts its installations."""
    script = f"""cd {folder}; case $1 in
        install) echo >> runs; {install};;
        status) printf '{{"keys": ["%s"]}}' "$(cat key)";;
    esac"""
    (folder / "key").write_text(OLD.public.line)
    return {"it": {"kind": "command", "command": ["/bin/sh", "-c", script, "-"], **settings}}


SWITCH = "grep -o 'ssh-ed25519 [^\"]*' > key"


@pytest.mark.parametrize(
    ("install", "status"),
    [
        (f"{SWITCH}; sleep 60", Status.ACTIVATED),
        (f"{SWITCH}; exit 1", Status.ACTIVATED),
        ("sleep 60", Status.ESCALATED),
        ("exit 1", Status.ESCALATED),
    ],
    ids=["timeout after", "crash after", "timeout before", "crash before"],
)
async def test_an_unknown_outcome_is_checked_and_never_assumed(
    make_desk, tmp_path, install, status
):
    desk = make_desk(targets=program(tmp_path, install, timeout_seconds=1))
    acme = await desk.confirmed(target="it")
    await desk.approve(acme)
    assert (desk.case(acme).status, (tmp_path / "runs").read_text()) == (status, "\n")
    assert desk.case(acme).latest.escalation in (None, "outcome_unknown")


@pytest.mark.parametrize(
    ("first", "runs"), [(SWITCH, 1), ("read -r job", 2)], ids=["after", "before"]
)
async def test_a_daemon_stopped_halfway_looks_before_it_repeats(make_desk, tmp_path, first, runs):
    install = f"if [ -e pid ]; then {SWITCH}; else {first}; echo $$ > pid; sleep 60; fi"
    desk = make_desk(targets=program(tmp_path, install))
    acme = await desk.confirmed(target="it")
    desk.act(do.Decide(desk.case(acme).request.id, True), APPROVER)
    others, pid = asyncio.all_tasks(), tmp_path / "pid"
    daemon = asyncio.create_task(desk.settle())
    await until(lambda: pid.exists() and pid.read_text())
    for task in (tasks := asyncio.all_tasks() - others):
        task.cancel()
    await asyncio.wait(tasks | {daemon})
    assert not is_running(pid)

    desk.restart()
    await desk.lanes["targets"].turn(idle=0)
    assert desk.case(acme).status is Status.ACTIVATED
    assert (tmp_path / "runs").read_text() == "\n" * runs


async def test_a_platform_that_changed_more_than_the_keys_goes_to_a_person(make_desk, tmp_path):
    async with sftpgo_user(tmp_path) as portal:
        portal.place.fault = lambda user: user.update(status=0)
        desk = make_desk(targets={"it": portal.section})
        acme = await inbound_approved(desk, "acme")
    assert desk.case(acme).open.escalation == "outcome_unknown"
    assert "check: status" in desk.told(OPERATOR)[-1]


async def test_a_platform_out_of_reach_is_tried_again_and_then_reported(make_desk, tmp_path):
    async with sftpgo_user(tmp_path) as portal:
        desk = make_desk(targets={"it": portal.section})
        portal.place.fault = 429
        acme = await inbound_approved(desk, "acme")
        assert desk.case(acme).status is Status.CONFIRMED
        portal.place.fault = 429
        await desk.wait(minutes=16)
    assert desk.case(acme).open.escalation == "install_failed"
