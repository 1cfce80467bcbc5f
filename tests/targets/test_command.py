"""The team's own program."""

import asyncio
import json
from pathlib import Path

import pytest

from bot.faults import Rejected, Unavailable
from bot.rotation.model import Direction, Operation
from bot.targets.contract import NeedsPerson, OutcomeUnknown
from tests.targets.platforms import NEW, OLD, Platform


@pytest.fixture
def program(tmp_path):
    def make(script, direction=Direction.OUTBOUND, **settings):
        command = ["/bin/sh", "-c", f"cd {tmp_path}; {script}", "program"]
        section = {"kind": "command", "command": command, **settings}
        return Platform(tmp_path, section, direction, set)

    return make


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.01)


def is_running(pid_file):
    stat = Path(f"/proc/{pid_file.read_text().strip()}/stat")
    return stat.exists() and ") Z" not in stat.read_text()


async def test_the_key_comes_on_standard_input_alone(program, tmp_path, monkeypatch):
    monkeypatch.setenv("RELEVE_MASTER_KEY", "ours")
    monkeypatch.setenv("PLATFORM_URL", "theirs")
    it = program('cat > input; env > environment; echo "$@" > arguments')
    await it.target.install(it.change(account="a $HOME b"))
    given = json.loads((tmp_path / "input").read_text())
    assert (given["private_key"].encode(), given["account"]) == (NEW.private, "a $HOME b")
    assert (tmp_path / "arguments").read_text() == "install\n"
    environment = (tmp_path / "environment").read_text()
    assert "PLATFORM_URL=theirs" in environment
    assert "RELEVE_" not in environment and "PRIVATE KEY" not in environment

    await it.target.retire(it.change())
    assert "PRIVATE" not in (tmp_path / "input").read_text()


@pytest.mark.parametrize(
    ("script", "failure", "words"),
    [
        ("echo a >&2; echo no such job >&2; exit 10", Rejected, "exit 10 no such job"),
        ("exit 11", Unavailable, "exit 11"),
        ("exit 12", NeedsPerson, None),
        ("exit 1", OutcomeUnknown, "exit 1"),
        ("kill -9 $$", OutcomeUnknown, "exit -9"),
    ],
)
async def test_only_the_agreed_statuses_say_that_nothing_changed(program, script, failure, words):
    it = program(script)
    with pytest.raises(failure, match=words):
        await it.target.install(it.change())


@pytest.mark.parametrize(
    "leak", ["cat", "sed 's/-----[A-Z ]*-----//g'", "tr -d - | fold -w 30 | xargs", "base64 -w0"]
)
async def test_a_program_that_prints_the_key_leaks_none_of_it(program, leak):
    it = program(f"(tr -d '\"' | {leak}) >&2; exit 10")
    with pytest.raises(Rejected) as raised:
        await it.target.install(it.change())
    body = "".join(NEW.private.decode().splitlines()[1:-1])
    said = str(raised.value)
    assert "[removed]" in said and len(said) < 1500
    assert not any(body[at : at + 12] in said for at in range(120, len(body) - 12))


async def test_a_timeout_kills_the_programs_children_too(program, tmp_path):
    it = program("sleep 60 & echo $! > child; wait", timeout_seconds=0.5)
    with pytest.raises(OutcomeUnknown, match="timeout"):
        await it.target.install(it.change())
    await until(lambda: not is_running(tmp_path / "child"))


async def test_a_service_that_it_restarts_holds_nothing_up(program, tmp_path):
    it = program("until [ -e over ]; do sleep 0.05; done & echo $! > child")
    try:
        await it.target.install(it.change())
        assert is_running(tmp_path / "child")
    finally:
        (tmp_path / "over").touch()


async def test_a_missing_program_has_changed_nothing(program):
    it = program("", command=["/nowhere/activate"])
    with pytest.raises(Rejected, match="/nowhere/activate"):
        await it.target.install(it.change())


async def test_status_gives_the_keys_and_the_latest_login(program, tmp_path):
    it = program("cat status", Direction.INBOUND)
    target, change, status = it.target, it.change(), tmp_path / "status"
    status.write_text("")
    assert await target.in_effect(Operation.INSTALL, change) is None
    assert not await target.used(change)

    keys = [OLD.public.line, NEW.public.openssh("new")]
    status.write_text(json.dumps({"keys": keys, "last_login": NEW.public.fingerprint}))
    assert await target.installed(change.connection) == [OLD.public, NEW.public]
    assert await target.in_effect(Operation.RETIRE, change) is False
    assert await target.used(change)

    status.write_text("OK")
    with pytest.raises(Rejected, match="Invalid JSON"):
        await target.installed(change.connection)
