"""The pollers, against real servers that fail and a person who meddles."""

import asyncio
import base64
import contextlib
import hashlib
import os
import random
from datetime import timedelta

import pytest

from bot.demo.mail_servers import mail_servers, reply_to
from bot.faults import Unavailable
from bot.intake import poller
from bot.intake.loops import mailbox_loops
from bot.mail import folders, imap, reader
from bot.mail.limits import MAX_BYTES
from bot.rotation.model import Status
from bot.store import inbox
from bot.supervision import Supervisor
from tests.desk import OPERATOR
from tests.mailbox.office import Office, letter
from tests.servers.dovecot import JUNK, dovecot

PROSE = "A line of a long log, pasted into the mail by a partner who means well.\n"


@pytest.fixture
def server():
    with dovecot() as running:
        yield running


@pytest.fixture
async def opened(make_desk):
    """An office at its first start."""
    async with contextlib.AsyncExitStack() as stack:

        def open_office(server):
            smtp = {"host": "127.0.0.1", "port": 1, "security": "none"}
            mail = {"address": "mft@team.example", "imap": server.imap, "smtp": smtp}
            office = Office(make_desk(mail=mail, network=server.network))
            stack.push_async_callback(office.close)
            return office

        yield open_office


def age(server, days):
    for file in (server.maildir / "new").iterdir():
        then = file.stat().st_mtime - days * 86400
        os.utime(file, (then, then))


async def until(condition):
    async with asyncio.timeout(20):
        while not condition():
            await asyncio.sleep(0.02)


async def test_the_first_start_ignores_older_mail_but_no_reply_to_its_own(server, opened):
    server.deliver(letter(text="Last year"))
    age(server, 300)
    server.deliver(letter("sftp@acme.example", "An hour ago"))
    office = opened(server)
    acme = await office.desk.emailed()
    # IMAP is first reached after the reply has come, on a server whose clock is behind ours.
    server.deliver(reply_to(office.desk.mails[-1], "Which port?"))
    age(server, 1 / 24)

    await office.catch_up()
    assert office.rules() == ["partner"]
    assert office.desk.case(acme).status is Status.WAITING


async def test_a_killed_server_and_new_uids_lose_nothing_and_repeat_nothing(server, opened):
    server.deliver(letter(text="Older"))
    age(server, 0.5)
    office = opened(server)
    await office.catch_up()
    server.deliver(letter(text="First"))
    await office.catch_up()

    idling = asyncio.create_task(office.pollers[0].turn())
    await asyncio.sleep(0.1)
    server.kill()
    with pytest.raises(Unavailable, match="the connection was lost"):
        await idling
    server.deliver(letter(text="Second"))
    age(server, -0.01)  # Arrival times are in whole seconds.
    server.renumber()
    server.start()
    await office.restart()
    await office.catch_up()

    rows = office.rows()
    assert sorted(row.rule for row in rows) == ["duplicate", "unknown", "unknown"]
    assert rows[0].place.split(";")[1] != rows[-1].place.split(";")[1]
    assert [told.split("> ")[-1] for told in office.desk.told(OPERATOR)] == ["First", "Second"]


async def test_mail_that_a_person_reads_files_or_marks_as_junk_is_still_read(server, opened):
    office = opened(server)
    await office.catch_up()
    await office.desk.emailed()
    for text in "Read", "Filed", "Junked", "Untouched":
        server.deliver(reply_to(office.desk.mails[-1], text))
    server.deliver(letter(text="Deleted advertisement"))
    with server.person() as person:
        person.uid("store", "1", "+FLAGS", r"(\Seen)")
        for uid, folder in ("2", '"Partners.Acme 2027"'), ("3", f'"{JUNK}"'), ("5", "Trash"):
            person.create(folder)
            assert person.uid("move", uid, folder)[0] == "OK"
        person.create("Locked")
        (server.maildir / ".Locked").chmod(0)

        await office.catch_up()
        (server.maildir / ".Locked").chmod(0o700)
        assert sorted(office.read_by_model) == ["Filed", "Junked", "Read", "Untouched"]
        assert office.rules() == ["partner"] * 4
        assert person.uid("search", "UNSEEN") == ("OK", [b"4"])


async def test_mail_that_a_rule_delivers_elsewhere_is_found_the_next_day(
    server, opened, monkeypatch
):
    office = opened(server)
    await office.catch_up()
    await office.desk.emailed()
    with server.person() as person:
        person.create("Partners")
        person.append("Partners", None, None, reply_to(office.desk.mails[-1], "Done").as_bytes())
    await office.catch_up()
    assert office.rules() == []

    monkeypatch.setattr(poller, "_today", lambda: "2999-01-01")
    await office.catch_up()
    assert office.rules() == ["partner"]


async def test_past_the_size_limit_only_the_place_and_the_hash_are_kept(server, opened):
    office = opened(server)
    await office.catch_up()
    huge = b"Subject: Logs\r\n\r\n" + (b"x" * 998 + b"\r\n") * (MAX_BYTES // 900)
    server.deliver(huge)
    server.deliver(b"")
    server.deliver(letter())
    await office.catch_up()

    row = office.rows()[0]
    assert (row.rule, row.digest) == ("unreadable", hashlib.sha256(huge).hexdigest())
    assert office.content(row) == b""
    assert "larger than 35 MB" in office.desk.told(OPERATOR)[0]
    assert office.rules()[-1] == "unknown"


@pytest.mark.parametrize("size", [2**17, 3 * 2**20])
async def test_a_large_mail_is_stored_whole_and_handled_after_a_restart(server, opened, size):
    office = opened(server)
    await office.catch_up()
    mail = letter(text="See the capture.")
    mail.add_attachment(random.Random(4).randbytes(size // 2), "image", "png", filename="a.png")
    raw = mail.as_bytes().replace(b"\n", b"\r\n")
    raw += base64.b16encode(bytes(size))[: size - len(raw)]  # To end on the edge of a piece.
    server.deliver(raw)
    await office.poll()
    await office.restart()
    await office.catch_up()
    assert office.content(office.rows()[0]) == raw
    assert "> See the capture." in office.desk.told(OPERATOR)[0]


async def test_a_reading_that_takes_too_long_costs_that_mail_alone(monkeypatch):
    slow, sound = (letter(text=PROSE * 4000, subject=name).as_bytes() for name in ("Slow", "Sound"))
    large = reader.Reader()
    with monkeypatch.context() as patch:
        patch.setattr(reader, "TIMEOUT", 0)
        [refusal] = await large.read_all([slow])
    assert refusal.code == "intake.reading_too_slow"
    assert [mail.subject for mail in await large.read_all([sound, slow])] == ["Sound", "Slow"]
    await large.close()


async def test_a_reader_that_dies_costs_that_mail_alone():
    raw = letter(text=PROSE * 4000, subject="Large").as_bytes()
    large = reader.Reader()
    reading = asyncio.ensure_future(large.read_all([raw]))
    while not large._process:
        await asyncio.sleep(0)
    large._process.kill()
    assert [refusal.facts for refusal in await reading] == [{"error": "exit -9"}]
    assert [mail.subject for mail in await large.read_all([raw])] == ["Large"]
    await large.close()


async def test_a_wrong_password_and_an_unknown_authority_are_named(server, opened):
    server.imap["password"] = "wrong"
    with pytest.raises(Unavailable, match="login: refused"):
        await opened(server).poll()
    server.network = {}
    with pytest.raises(Unavailable, match="CERTIFICATE_VERIFY_FAILED"):
        await opened(server).poll()


async def test_a_silent_link_is_given_up_and_nothing_is_lost(office, servers, monkeypatch):
    servers.imap.hang()
    await servers.deliver(letter())
    with monkeypatch.context() as patch, pytest.raises(Unavailable, match="no answer"):
        patch.setattr(imap, "TIMEOUT", 0.1)
        await office.poll()
    await servers.imap.start()
    await office.catch_up()
    assert office.rules() == ["unknown"]


async def test_a_mail_that_the_server_withholds_is_not_passed_over(office, servers, monkeypatch):
    await servers.deliver(letter())
    with monkeypatch.context() as patch, pytest.raises(Unavailable, match="UID 101"):
        patch.setattr(imap, "_bodies", lambda lines: [])
        await office.poll()
    await office.catch_up()
    assert office.rules() == ["unknown"]


async def test_the_cursor_and_the_mail_are_stored_together(office, servers, monkeypatch):
    await servers.deliver(letter())
    for module, step in (poller, "_save"), (inbox, "add"):
        with monkeypatch.context() as patch, pytest.raises(TypeError):
            patch.setattr(module, step, lambda: None)
            await office.poll()
        assert office.rows() == []
    await office.catch_up()
    assert office.rules() == ["unknown"]


@pytest.mark.parametrize(("idle", "poll_seconds"), [(True, 600), (False, 0.05)])
async def test_the_supervised_loops_wake_for_new_mail(make_desk, idle, poll_seconds):
    async with mail_servers(idle=idle) as servers:
        settings = servers.settings
        settings["imap"]["poll_seconds"] = poll_seconds
        office = Office(make_desk(mail=settings))
        loops = mailbox_loops(office.desk.store, None)
        running = asyncio.create_task(Supervisor(office.desk.store, loops).run())
        await until(lambda: loops[0].last_success and loops[1].last_success)
        for count, folder in enumerate(["INBOX", "Junk", "INBOX"], 1):
            await servers.deliver(letter(), folder)
            await until(lambda count=count: office.rules() == ["unknown"] * count)
        running.cancel()
        await asyncio.gather(running, return_exceptions=True)
        assert [loop.failures for loop in loops] == [0, 0, 0]


async def test_a_purged_mail_is_still_known(office, desk, servers):
    mail = letter().as_bytes()
    await office.receive(mail)
    await servers.deliver(letter())
    await office.poll()
    desk.store.write(lambda work: inbox.purge(work.tx, work.now + timedelta(days=1)))
    assert [bool(office.content(row)) for row in office.rows()] == [False, True]
    await office.receive(mail)
    assert office.rules() == ["unknown", "unknown", "duplicate"]


def test_folders_are_found_by_their_mark_or_their_name(desk):
    lines = [
        rb'(\HasNoChildren) "/" Inbox',
        rb'(\HasNoChildren) "/" "Courrier ind&AOk-sirable"',
        rb'(\HasNoChildren) "/" "&AMk-l&AOk-ments envoy&AOk-s"',
        rb'(\Noselect) "/" "[Gmail]"',
        rb'() NIL "R&-D \"2027\""',
        rb'() "/" {7}',
        bytearray(b"Archive"),
        b"LIST completed.",
    ]
    listed, settings = folders.listed(lines), desk.settings.mail.imap
    assert folders.junk(listed, settings).name == "Courrier indésirable"
    assert [one.name for one in folders.others(listed, settings)] == ['R&D "2027"', "Archive"]
    with pytest.raises(Unavailable, match='junk_folder: there is no folder "Spam"'):
        folders.junk(listed, settings.model_copy(update={"junk_folder": "Spam"}))
