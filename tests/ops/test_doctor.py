import asyncio
import json

import pytest

from bot.demo.claude import ClaudeStandIn
from bot.demo.mail_servers import mail_servers
from bot.demo.telegram import TelegramStandIn
from bot.doctor import services
from bot.doctor.examination import examine
from bot.store.lock import daemon_lock
from bot.supervision import Loop
from bot.views.message import texts_for
from bot.web.server import Server
from tests.desk import APPROVER, PEOPLE
from tests.servers.airtable import Airtable
from tests.web.conftest import free_port


@pytest.fixture
async def mail(monkeypatch):
    """Servers that deliver the mailbox's mail to itself."""
    monkeypatch.setattr(services, "find_spec", lambda name: None)  # Speech has its own tests.
    async with mail_servers() as servers:

        async def deliver():
            await servers.deliver(await servers.outgoing.wait_for(servers.address, seconds=100))

        delivering = asyncio.create_task(deliver())
        yield servers
        delivering.cancel()


async def findings(desk):
    """For each check, its lines as `state: text`."""
    path, found = desk.folder / "releve.toml", {}
    path.touch(mode=0o600)
    async for finding in examine(desk.settings, path, texts_for(desk.settings)):
        found[finding.check] = found.get(finding.check, "") + f"{finding.state}: {finding.text}\n"
    return found


async def test_a_sound_installation_has_no_fault(make_desk, mail, tmp_path):
    (tmp_path / "acme.key").touch(mode=0o600)
    async with TelegramStandIn([1, 2, 3]) as telegram, ClaudeStandIn() as claude:
        with Airtable(rate_limited=False) as airtable:
            airtable.original(Contact="email")
            desk = make_desk(
                mail=mail.settings,
                telegram={"token": telegram.token, "api_url": telegram.url},
                claude=claude.settings,
                airtable=airtable.settings,
                web={"port": free_port()},
                targets={"job": {"kind": "key_file", "path": f"{tmp_path}/{{name}}.key"}},
            )
            desk.add(target="job")
            found = await findings(desk)
    assert [text for text in found.values() if "fault: " in text] == []
    tried = "files", "imap", "smtp", "round_trip", "telegram", "claude", "airtable", "targets"
    assert {found[check][:3] for check in tried} == {"ok:"}
    assert [sent["To"] for sent in mail.outgoing.sent] == [mail.address]


async def test_every_fault_is_found_in_one_run_with_its_remedy(make_desk, mail, tmp_path):
    wrong = mail.settings | {"imap": mail.settings["imap"] | {"password": "wrong-password"}}
    alone = [PEOPLE[1] | {"roles": ["operator", "approver"]}]
    async with TelegramStandIn() as telegram, ClaudeStandIn() as claude:
        telegram.webhook = "https://n8n.example/webhook/its-secret"
        retiring = {"lifecycle": "deprecated", "retires_at": "2027-03-01T00:00:00Z"}
        claude.models["claude-haiku-5-5"] = retiring
        desk = make_desk(
            people=alone,
            mail=wrong,
            telegram={"token": telegram.token, "api_url": telegram.url},
            claude=claude.settings,
            web={"port": free_port()},
            monitoring={"heartbeat_url": f"{claude.url}/its-secret"},
            targets={"job": {"kind": "key_file", "path": f"{tmp_path}/{{name}}.key"}},
        )
        desk.add(target="job")
        (desk.settings.data_dir / "master.key").chmod(0o644)
        (desk.settings.data_dir / "replaced-1.db").touch(mode=0o600)
        (desk.folder / "secrets").mkdir()
        (desk.folder / "secrets/RELEVE_CLAUDE__API_KEY").touch(mode=0o600)
        server = Server(desk.store, desk.settings.web, [Loop("imap", "imap", None, failures=9)])
        await server.turn()
        with daemon_lock(desk.settings):
            found = await findings(desk)
        await server.close()
    expected = {
        "files": ["chmod go= ", "RELEVE_CLAUDE__API_KEY is empty", "replaced-1.db can give"],
        "people": ["allow_self_approval"],
        "imap": ["credentials refused", "password"],
        "telegram": ["n8n.example", f"cannot write to {APPROVER}"],
        "claude": ["1 March 2027"],
        "targets": [f"{tmp_path}/acme.key"],
        "web": ["keep failing: imap"],
        "heartbeat": ["HTTP 404"],
    }
    for check, words in expected.items():
        assert found[check].startswith("fault: "), found[check]
        assert all(word in found[check] for word in words), found[check]
    assert found["round_trip"].startswith("note: Not tried")
    assert "its-secret" not in str(found) and "wrong-password" not in str(found)


def test_the_command_fails_on_a_fault_and_goes_on_without_the_database(releve, tmp_path):
    releve(
        *("init", "--language", "en", "--organisation", "Bank", "--address", "mft@team.example"),
        *("--imap", f"127.0.0.1:{free_port()}", "--smtp", f"127.0.0.1:{free_port()}"),
        *("--operator", "Operator <op@team.example>", "--approver", "Approver <ap@team.example>"),
    )
    (tmp_path / "data").mkdir(mode=0o700)
    (tmp_path / "data/releve.db").write_text("not a database" * 100)
    lines = [*map(json.loads, releve("doctor", "--json", ok=False).stdout.splitlines())]
    faults = {line["check"]: line["text"] for line in lines if line["state"] == "fault"}
    assert faults.keys() == {"database", "files", "imap", "smtp"}
    assert "releve restore" in faults["database"]
    assert all("cannot connect (127.0.0.1:" in faults[check] for check in ("imap", "smtp"))
