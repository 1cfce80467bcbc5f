"""Partners who log in to our server with keys of their own."""

import pytest

from bot.agents.technical import custody
from bot.keys.private import generate
from bot.rotation import actions as do
from bot.rotation.model import Algorithm, Basis, Status
from bot.rotation.replies import Intent, Reading
from tests.desk import APPROVER, OPERATOR, body, refused


def a_key():
    return generate(Algorithm.ED25519).public


@pytest.fixture
def desk(automated):
    return automated


@pytest.fixture
def old():
    return a_key()


@pytest.fixture
async def acme(desk, platform, old):
    number = desk.add(direction="inbound", account="acme")
    platform.keys[number].append(old)
    desk.store.write(
        lambda work: custody.attach(work.by(desk.actor()), work.case(number), old, current=True)
    )
    await desk.do(do.Scan())
    return number


async def offer(desk, number, key, **facts):
    await desk.reply(number, "Our key.", **{"keys": (key.line,), "verified": True} | facts)


async def test_the_old_key_goes_only_after_a_login_with_the_new_one(desk, platform, acme, old):
    assert "send us its public key" in body(desk.mails_to("acme")[0])
    new = a_key()
    await offer(desk, acme, new)
    assert "key received from sftp@acme.example (verified sender)" in desk.told(APPROVER)[-1]
    assert platform.keys[acme] == [old]

    await desk.approve(acme)
    assert "switch your transfers" in body(desk.mails_to("acme")[-1])
    await desk.wait(days=8)
    await desk.reply(acme, "Switched.", reading=Reading(Intent.INSTALLED), verified=True)
    assert platform.keys[acme] == [old, new]

    platform.seen.add(new.fingerprint)
    await desk.wait(days=7)
    case = desk.case(acme)
    assert (platform.keys[acme], case.open, case.latest.release) == ([new], None, Basis.PROVEN)


async def test_one_login_does_not_end_the_overlap(desk, platform, acme, old):
    new = a_key()
    await offer(desk, acme, new)
    await desk.approve(acme)
    platform.seen.add(new.fingerprint)
    await desk.reply(acme, "Switched one job.")
    assert platform.keys[acme] == [old, new]
    await desk.wait(days=7)
    assert platform.keys[acme] == [new]


@pytest.mark.parametrize(
    "doubt",
    [{"verified": False}, {"known_contact": False}, {"in_thread": False}, {"automatic": True}],
)
async def test_a_key_of_doubtful_origin_needs_its_fingerprint_confirmed(desk, acme, doubt):
    new = a_key()
    await offer(desk, acme, new, **doubt)
    assert desk.case(acme).latest.new_key is None
    assert new.fingerprint in desk.told(OPERATOR)[-1]
    for fingerprint in None, a_key().fingerprint:
        with refused("which_key"):
            desk.act(do.Confirm(acme, fingerprint))
    await desk.do(do.Confirm(acme, new.fingerprint))
    assert "fingerprint vouched for by Operator" in desk.told(APPROVER)[-1]


async def test_a_second_key_replaces_nothing_until_an_operator_says_so(desk, acme):
    first, second = a_key(), a_key()
    await offer(desk, acme, first)
    request = desk.case(acme).request
    await offer(desk, acme, second)
    assert desk.case(acme).latest.new_key == first.fingerprint

    await desk.do(do.Accept(desk.proposals()[0].id))
    with refused("request_void"):
        desk.act(do.Decide(request.id, True), APPROVER)
    assert desk.case(acme).request.fingerprint == second.fingerprint


@pytest.mark.parametrize(
    ("which", "answer"),
    [
        ("current", "the key that you use today"),
        ("another partner's", "each connection needs a key of its own"),
        ("banned", "its private half has been exposed"),
        ("host key", "a server's host key"),
    ],
)
async def test_a_bad_key_gets_a_precise_answer(desk, acme, old, which, answer):
    key = old if which == "current" else a_key()
    if which == "another partner's":
        await offer(desk, await desk.emailed("Beta", direction="inbound"), key)
    elif which == "banned":
        desk.store.write(custody.ban, key)
    elif which == "host key":
        desk.host_key = key.line
        await desk.approve(await desk.confirmed("Beta"))
    await offer(desk, acme, key)
    assert answer in body(desk.mails_to("acme")[-1])
    assert desk.case(acme).status is Status.WAITING


async def test_an_earlier_key_is_never_taken_again(desk, acme, old):
    await offer(desk, acme, a_key())
    await desk.approve(acme)
    await desk.do(do.Retire(acme))
    await desk.do(do.Rotate(acme))
    await offer(desk, acme, old)
    assert "already been used" in body(desk.mails_to("acme")[-1])


async def test_a_stranger_or_a_robot_gets_no_answer(desk, acme, old):
    await offer(desk, acme, old, known_contact=False)
    await offer(desk, acme, old, automatic=True)
    assert len(desk.mails_to("acme")) == 1


async def test_the_weekly_check_finds_a_key_that_nobody_approved(desk, platform, acme):
    intruder = a_key()
    platform.keys[acme].append(intruder)
    await desk.wait(days=7)
    assert desk.case(acme).connection.trouble == "unapproved_key"
    assert any(intruder.fingerprint in body(mail) for mail in desk.mails_to("security@"))
    platform.keys[acme].remove(intruder)
    await desk.do(do.Probe(acme))
    assert desk.case(acme).connection.trouble is None
