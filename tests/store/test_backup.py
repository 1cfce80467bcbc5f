"""Backup, restore and the master key, through their commands."""

import sqlite3
import stat
from contextlib import closing
from datetime import timedelta

import pytest

from bot.agents import upkeep
from bot.faults import Refusal
from bot.keys.vault import new_master_key
from bot.rotation import actions as do
from bot.rotation.model import Status
from bot.store import journal, keyring, marks, master_key
from bot.store.database import Store
from bot.store.lock import daemon_lock
from tests.commands import run_on
from tests.desk import OPERATOR, make_settings


def restore(desk, *arguments):
    desk.close()
    try:
        return run_on(desk.settings, "restore", *arguments)
    finally:
        desk.restart()


def private_key(desk, number):
    fingerprint = desk.case(number).latest.new_key
    return desk.store.read(lambda work: keyring.pair(work.tx, work.vault, fingerprint)).private


async def test_a_restore_holds_everything_until_an_operator_clicks(make_desk, database, tmp_path):
    target = {"kind": "key_file", "path": str(tmp_path / "{name}.key")}
    (tmp_path / "acme.key").touch(mode=0o600)
    desk = make_desk(targets={"job": target}, **database)
    acme, globex = await desk.confirmed(target="job"), await desk.emailed("Globex")
    request = desk.case(acme).request.id
    desk.act(do.Decide(request, approve=True), "Approver")
    desk.act(do.Remind(globex))
    with daemon_lock(desk.settings):
        assert "never beside the backups" in run_on(desk.settings, "backup", tmp_path / "b.db")
    assert stat.S_IMODE((tmp_path / "b.db").stat().st_mode) == 0o600
    desk.add("Forgotten")

    shown = restore(desk, tmp_path / "b.db")
    assert "Globex: mail “reminder” to sftp@globex.example" in shown
    assert "Acme: on the target: installing the new key" in shown
    assert len(list(desk.settings.data_dir.glob("replaced-*.db"))) == 1
    assert len(desk.store.read(lambda work: work.cases())) == 2
    with pytest.raises(Refusal, match="request_void"):
        desk.act(do.Decide(request, approve=True), "Approver")

    before = len(desk.mails_to("globex.example")), len(desk.logins)
    await desk.do(do.Reject(desk.proposals()[0].id))
    await desk.wait(days=4)
    assert (len(desk.mails_to("globex.example")), len(desk.logins)) == before
    assert any("restored from a backup" in text for text in desk.told(OPERATOR))

    await desk.do(do.Accept(desk.proposals()[0].id))
    assert len(desk.mails_to("globex.example")) == before[0] + 1
    assert (tmp_path / "acme.key").read_text() == ""  # Its approval died with the restore.
    await desk.approve(acme)
    assert desk.case(acme).status is Status.ACTIVATED
    assert desk.add("New") > globex
    assert journal.first_break(desk.journal()) is None


async def test_a_backup_moves_to_another_host_with_its_key(make_desk, database, tmp_path):
    old, new = make_desk(), make_desk(**database)
    acme = await old.emailed()
    run_on(old.settings, "backup", tmp_path / "b.db")
    with pytest.raises(Refusal, match="other_master_key"):
        restore(new, tmp_path / "b.db")
    restore(new, tmp_path / "b.db", "--master-key", master_key.key_file(old.settings))
    assert private_key(new, acme) == private_key(old, acme)
    assert new.case(acme) == old.case(acme)
    await new.do(do.Scan())
    assert new.proposals() == []
    assert new.add("New") == acme + 1


async def test_an_empty_host_gets_no_new_key_and_a_ruined_database_is_replaced(make_desk, tmp_path):
    desk, empty = make_desk(), make_settings(tmp_path / "empty")
    acme = await desk.emailed()
    run_on(desk.settings, "backup", tmp_path / "b.db")
    with pytest.raises(Refusal, match="other_master_key"):
        run_on(empty, "restore", tmp_path / "b.db")
    assert not master_key.key_file(empty).exists()
    run_on(empty, "restore", tmp_path / "b.db", "--master-key", master_key.key_file(desk.settings))
    assert master_key.configured_key(empty) == master_key.configured_key(desk.settings)

    desk.close()
    (desk.settings.data_dir / "releve.db").write_bytes(b"ruined" * 1000)
    restore(desk, tmp_path / "b.db")
    assert desk.case(acme).status is Status.EMAILED


async def test_a_bad_backup_changes_nothing(make_desk, tmp_path):
    desk, path = make_desk(), tmp_path / "b.db"
    await desk.emailed()
    run_on(desk.settings, "backup", path)
    good, entries = path.read_bytes(), desk.journal()

    def altered(statement):
        path.write_bytes(good)
        with closing(sqlite3.connect(path)) as copy, copy:
            copy.execute(statement)
        return path.read_bytes()

    for content, code in [
        (b"", "not_a_backup"),
        (b"partner;expiry\n" * 100, "damaged"),
        (good[: len(good) // 2], "damaged"),
        (altered("UPDATE journal SET actor = 'someone' WHERE seq = 2"), "broken_journal"),
        (altered("UPDATE keys SET sealed = zeroblob(64)"), "damaged_secret"),
        (altered("UPDATE alembic_version SET version_num = '9999'"), "newer_database"),
    ]:
        path.write_bytes(content)
        with pytest.raises(Refusal, match=f"{code}$"):
            restore(desk, path)
    assert desk.journal() == entries
    with daemon_lock(desk.settings), pytest.raises(Refusal, match="daemon_running"):
        restore(desk, path)


async def test_scheduled_backups_are_pruned_and_missed_when_they_stop(make_desk, tmp_path):
    desk, folder = make_desk(), tmp_path / "backups"
    folder.mkdir()
    for name in "releve-20200101T000000Z.db", "releve-20200102T000000Z.db", "releve-keep.db":
        (folder / name).touch()
    run_on(desk.settings, "backup", folder, "--keep", 2)
    oldest, _, theirs = sorted(path.name for path in folder.iterdir())
    assert (oldest, theirs) == ("releve-20200102T000000Z.db", "releve-keep.db")
    with pytest.raises(Refusal, match="file_exists"):
        run_on(desk.settings, "backup", folder / theirs)
    with pytest.raises(Refusal, match="no_database"):
        run_on(make_settings(tmp_path / "mistyped"), "backup", folder, "--keep", 1)

    assert desk.store.read(lambda work: marks.get(work.tx, upkeep.BACKED_UP))
    desk.store.write(lambda work: marks.put(work.tx, upkeep.BACKED_UP, work.now.isoformat()))
    for days, alarms in (1, 0), (2, 1):
        desk.clock.now += timedelta(days=days)
        desk.store.write(upkeep.daily)
        await desk.settle()
        assert sum("No scheduled backup" in text for text in desk.told(OPERATOR)) == alarms


def test_a_missing_or_wrong_master_key_is_refused_and_never_replaced(desk):
    path = master_key.key_file(desk.settings)
    for content in new_master_key(), "", "clé":
        path.write_text(content)
        with pytest.raises(Refusal, match="wrong_master_key"):
            Store(desk.settings)
    path.unlink()
    with pytest.raises(Refusal, match="no_master_key"):
        Store(desk.settings)
    assert not path.exists()


async def test_a_rotated_master_key_opens_all_and_the_old_one_only_old_backups(desk, tmp_path):
    acme = await desk.confirmed()
    secret, old = private_key(desk, acme), master_key.configured_key(desk.settings)
    run_on(desk.settings, "backup", tmp_path / "b.db")
    run_on(desk.settings, "rotate-master-key")
    with pytest.raises(Refusal, match="wrong_master_key"):  # It opened the store before.
        desk.add("Late")
    desk.restart()
    assert not desk.store.read(lambda work: master_key.opens(work.tx, old))
    values = desk.store.read(lambda work: list(master_key.sealed_values(work.tx, work.vault)))
    assert {"keys", "approval_tokens"} <= {table.name for table, *_ in values}

    [kept] = desk.settings.data_dir.glob("master.key.until-*")
    restore(desk, tmp_path / "b.db", "--master-key", kept)
    assert private_key(desk, acme) == secret


@pytest.mark.parametrize("committed", [False, True])
async def test_a_rotation_cut_short_loses_nothing(desk, committed):
    acme = await desk.emailed()
    secret, old = private_key(desk, acme), master_key.configured_key(desk.settings)
    with desk.store.engine.connect() as tx:
        master_key.begin_rotation(tx, desk.settings, desk.store.vault)
        if committed:
            tx.commit()
    desk.restart()
    assert private_key(desk, acme) == secret
    run_on(desk.settings, "rotate-master-key")
    desk.restart()
    assert private_key(desk, acme) == secret
    assert master_key.configured_key(desk.settings) != old
    assert not master_key.next_key_file(desk.settings).exists()


async def test_a_key_held_as_a_secret_is_rotated_without_a_moment_of_outage(make_desk):
    desk = make_desk(master_key=new_master_key())
    acme, pending = await desk.emailed(), master_key.next_key_file(desk.settings)
    secret = private_key(desk, acme)
    assert "RELEVE_MASTER_KEY" in run_on(desk.settings, "rotate-master-key")
    new = pending.read_text()
    run_on(desk.settings, "rotate-master-key")
    desk.restart()
    assert (pending.read_text(), private_key(desk, acme)) == (new, secret)
    pending.unlink()
    desk.restart(master_key=new)
    assert private_key(desk, acme) == secret
