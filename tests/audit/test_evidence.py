"""Evidence archives, and finding a journal that was tampered with."""

import json
import sqlite3
import zipfile
from contextlib import closing

import pytest

from bot.demo.mail_servers import mail_servers, reply_to
from bot.faults import Refusal
from bot.keys.tokens import TOKEN
from bot.rotation import actions as do
from bot.store import audit, journal, retention
from bot.store.engine import database_file
from tests.audit.team import HOSTILE, complete
from tests.commands import run_on
from tests.desk import APPROVER
from tests.mailbox.office import Office


def export(desk, path, *options):
    said = run_on(desk.settings, "evidence", "acme", "--output", path, *options)
    with zipfile.ZipFile(path) as archive:
        return said, {name: archive.read(name) for name in archive.namelist()}


def head(desk):
    found = desk.store.read(lambda work: journal.head(work.tx))
    return f"{found.seq}:{found.hash}"


def verify(desk, *arguments):
    return run_on(desk.settings, "audit", "verify", *arguments)


@pytest.fixture
async def acme(desk):
    number = await desk.confirmed()
    await desk.emailed("Neighbour")
    await desk.do(do.Note(number, HOSTILE))
    await complete(desk, number)
    return number


async def test_the_archive_holds_the_mails_and_the_approval_and_no_secret(make_desk, tmp_path):
    async with mail_servers() as servers:
        office = Office(desk := make_desk(mail=servers.settings), servers)
        await office.catch_up()
        acme = await desk.emailed(host="acme.example", account="bank")
        await desk.emailed("Neighbour")
        desk.install(acme)
        await office.receive(reply_to(desk.mails_to("acme.example")[0], "It is installed."))
        asked = desk.mails_to("approver@")[-1]
        token = TOKEN.search(asked["Subject"])[0]
        answer = reply_to(asked, "")
        answer.set_content(f"YES\n\n{token[:24]}\n{token[24:]}\n\n> {token}", cte="base64")
        await office.receive(answer)
        await office.close()
    await desk.do(do.Done(acme))

    _, files = export(desk, tmp_path / "acme.zip")
    mails = sorted(name.split("-")[1] for name in files if name.startswith("mails/"))
    assert mails == ["received.eml", "received.txt", *["sent.eml"] * 4]
    everything = b"".join(files.values()).decode().replace("=\r\n", "")
    assert asked["Message-ID"] in everything and "subject=3D[removed]" in everything
    assert "It is installed." in everything and "From: approver@team.example" in everything
    for secret in (token[-12:], "PRIVATE KEY", "Neighbour", "neighbour.example"):
        assert secret not in everything
    facts = json.loads(files["rotation.json"])
    assert [(one["actor"], one["channel"]) for one in facts["decisions"]] == [(APPROVER, "mail")]
    assert facts["proofs"][0]["facts"]["fingerprint"] == desk.case(acme).connection.active_key
    assert "approved by Approver, by mail" in files["summary.html"].decode()

    await desk.do(do.Retire(acme))
    await desk.do(do.Done(acme))
    later = desk.clock.now.replace(year=2040)
    desk.store.write(lambda work: retention.purge(work.tx, work.settings.retention, later))
    _, files = export(desk, tmp_path / "later.zip", "--language", "fr")
    assert files["summary.html"].decode().count("n’est plus conservé") == 6


async def test_it_is_checked_with_no_settings_and_against_the_installation(
    desk, acme, tmp_path, releve
):
    briefed = head(desk)
    said, files = export(desk, tmp_path / "acme.zip")
    assert b"<img" not in files["summary.html"] and b"&lt;img" in files["summary.html"]
    result = json.loads(releve("audit", "verify", "acme.zip", "--head", briefed, "--json").stdout)
    assert result["ok"] and result["head"] in said
    await desk.wait(days=1)
    assert "intact" in verify(desk, "--head", result["head"])
    with pytest.raises(Refusal, match=r"audit\.outside"):
        verify(desk, tmp_path / "acme.zip", "--head", head(desk))
    with pytest.raises(Refusal, match=r"audit\.rewritten"):
        verify(desk, tmp_path / "acme.zip", "--head", briefed[:-64] + "0" * 64)


async def test_an_earlier_rotation_can_be_picked(desk, acme, tmp_path):
    first = desk.case(acme).latest.reference
    await desk.do(do.Rotate(acme))
    said, latest = export(desk, tmp_path / "latest.zip")
    assert first in said and first.encode() not in b"".join(latest.values())
    _, earlier = export(desk, tmp_path / "first.zip", "--rotation", first.lower())
    assert json.loads(earlier["rotation.json"])["rotation"]["reference"] == first
    with pytest.raises(Refusal, match="which_rotation"):
        export(desk, tmp_path / "none.zip", "--rotation", "RLV-0000-0000")
    with pytest.raises(Refusal, match="file_exists"):
        export(desk, tmp_path / "first.zip")


def tamperings(files):
    lines = files[audit.CHAIN].splitlines(keepends=True)
    at = next(n for n, line in enumerate(lines) if b'"event":"approved"' in line)
    before, line, after = lines[:at], lines[at], lines[at + 1 :]
    entry = json.loads(line)
    digest = journal.digest(json.dumps(entry["entry"], separators=(",", ":")))
    hidden = json.dumps({"seq": entry["seq"], "digest": digest}).encode() + b"\n"
    for fault, chain in (
        ("broken", [*before, line.replace(b"Approver", b"Operator"), *after]),
        ("broken", [*before, *after]),
        ("broken", [*before, after[0], line, *after[1:]]),
        ("broken", [*before, hidden, *after]),
        ("broken", [one.replace(b'"digest":"', b'"digest":"0') for one in lines]),
        ("unsealed", lines[:-1]),
        ("not_an_archive", [*before, b"[]\n", *after]),
        ("unsealed", []),
    ):
        yield fault, files | {audit.CHAIN: b"".join(chain)}
    yield "file_changed", files | {"summary.html": files["summary.html"] + b" "}
    yield "file_changed", files | {"mails/99-received.eml": b"Done."}
    yield "file_changed", {name: data for name, data in files.items() if "01-" not in name}


async def test_any_change_to_an_archive_is_found(desk, acme, tmp_path):
    path = tmp_path / "acme.zip"
    _, files = export(desk, path)
    for fault, changed in tamperings(files):
        with zipfile.ZipFile(path, "w") as archive:
            for name, content in changed.items():
                archive.writestr(name, content)
        with pytest.raises(Refusal, match=rf"audit\.{fault}"):
            audit.verify_archive(path, None)
    path.write_bytes(path.read_bytes()[:2000])
    with pytest.raises(Refusal, match="not_an_archive"):
        audit.verify_archive(path, None)


def tamper(desk, script):
    with closing(sqlite3.connect(database_file(desk.settings))) as database:
        database.executescript(script)


@pytest.mark.parametrize(
    "script",
    [
        "UPDATE journal SET actor = 'Approver' WHERE seq = 5",
        "DELETE FROM journal WHERE seq = 5",
        "UPDATE journal SET seq = -seq WHERE seq IN (5, 6);"
        "UPDATE journal SET seq = 11 + seq WHERE seq < 0",
    ],
    ids=["edited", "removed", "reordered"],
)
async def test_a_changed_entry_is_named_and_gives_no_evidence(desk, acme, tmp_path, script):
    tamper(desk, script)
    with pytest.raises(Refusal, match=r"audit\.broken") as raised:
        verify(desk)
    assert raised.value.facts == {"seq": 5}
    with pytest.raises(Refusal, match=r"audit\.broken"):
        export(desk, tmp_path / "acme.zip")
    assert not (tmp_path / "acme.zip").exists()


async def test_a_briefings_head_finds_a_cut_and_a_rewritten_tail(desk, acme):
    await desk.wait(days=1)
    briefings = [text for _, one in desk.messages if "for audit: " in (text := one.text)]
    briefed = briefings[-1].split("for audit: ")[1]
    assert "intact" in verify(desk, "--head", briefed)
    tamper(desk, f"DELETE FROM journal WHERE seq >= {briefed.split(':')[0]}")
    with pytest.raises(Refusal, match="cut_off"):
        verify(desk, "--head", briefed)
    await desk.do(do.Note(acme, "Nothing happened."))
    with pytest.raises(Refusal, match="rewritten"):
        verify(desk, "--head", briefed)
    with pytest.raises(Refusal, match="bad_head"):
        verify(desk, "--head", briefed[:-1])
