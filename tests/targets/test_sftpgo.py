"""An SFTPGo user's keys."""

import copy

import pytest

from bot.faults import Refusal, Rejected, Unavailable
from bot.targets.contract import OutcomeUnknown, SideEffect
from tests.servers import sftpgo
from tests.targets.platforms import NEW, OLD, sftpgo_user


@pytest.fixture
async def portal(tmp_path):
    async with sftpgo_user(tmp_path) as platform:
        yield platform


async def test_only_the_keys_change_and_only_once(portal):
    portal.section |= {"api_key": None, "username": sftpgo.ADMIN, "password": sftpgo.PASSWORD}
    portal.place.add(name := r"corp\acme one", OLD.public.line)
    expected = copy.deepcopy(portal.place.users[name])
    expected["public_keys"].append(f"{NEW.public.line} RLV-2222-3333")
    await portal.target.install(portal.change(account=name))
    await portal.target.install(portal.change(account=name))
    assert (portal.place.users[name], portal.place.puts) == (expected, 1)


@pytest.mark.parametrize(
    ("fault", "failure"),
    [
        (400, Rejected),
        (403, Refusal),
        (429, Unavailable),
        (502, OutcomeUnknown),
        ("hang", OutcomeUnknown),
        (lambda user: user["public_keys"].pop(), SideEffect),
        (lambda user: user.pop("filters"), SideEffect),
    ],
)
async def test_each_fault_is_told_apart(portal, monkeypatch, fault, failure):
    if fault == "hang":
        monkeypatch.setattr("bot.targets.sftpgo.TIMEOUT", 1)
    portal.place.fault = fault
    with pytest.raises(failure) as raised:
        await portal.target.install(portal.change())
    assert raised.type is failure


async def test_a_dead_server_has_changed_nothing(portal):
    await portal.place.stop()
    with pytest.raises(Unavailable):
        await portal.target.install(portal.change())
