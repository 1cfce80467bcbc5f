"""The store keeps the same promises on SQLite and on PostgreSQL."""

import shutil
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from datetime import timedelta

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import inspect, text
from sqlalchemy.exc import IntegrityError, OperationalError

from bot.agents import upkeep
from bot.faults import Refusal
from bot.rotation import actions as do
from bot.rotation.model import Status
from bot.store import (
    connections,
    inbox,
    journal,
    letters,
    marks,
    proposals,
    rotations,
    runs,
    upgrade,
)
from bot.store.database import Store
from bot.store.tables import all_tables
from tests.desk import make_settings, received
from tests.servers.postgres import NAME, PASSWORD


async def completed(desk, partner="Acme"):
    number = await desk.confirmed(partner)
    await desk.approve(number)
    await desk.do(do.Done(number))
    await desk.wait(days=7)
    await desk.reply(number, "Removed, as you asked.")
    await desk.do(do.Accept(desk.proposals()[0].id))
    await desk.do(do.Done(number))
    return number


def test_a_commit_to_sqlite_waits_for_the_disk(tmp_path):
    with closing(Store(make_settings(tmp_path))) as store:
        assert store.write(lambda work: work.tx.scalar(text("PRAGMA synchronous"))) == 2  # FULL.


def test_the_migrations_give_the_tables_that_the_code_declares(desk):
    with desk.store.engine.begin() as tx:
        assert compare_metadata(MigrationContext.configure(tx), all_tables()) == []


async def test_a_whole_rotation_then_retention_leave_a_journal_that_verifies(desk):
    acme = await completed(desk, "Acme")
    still_open = await desk.emailed("Globex")
    assert (desk.case(acme).status, desk.case(acme).open) == (Status.ACTIVATED, None)

    def kept(work):
        mails = [
            {bool(letter.raw) for letter in letters.thread(work.tx, work.case(number).latest.id)}
            for number in (acme, still_open)
        ]
        return mails, bool(proposals.get(work.tx, 1).reply)

    desk.restart(retention={"mail_days": 30})
    desk.store.write(upkeep.daily)
    assert desk.store.read(kept) == ([{True}, {True}], True)
    desk.clock.now += timedelta(days=31)
    desk.store.write(upkeep.daily)
    assert desk.store.read(kept) == ([{False}, {True}], False)
    assert journal.first_break(desk.journal()) is None


def test_received_mail_and_model_inputs_each_have_their_time(desk):
    def store(work):
        inbox.put_piece(work.tx, work.vault, "digest", b"a mail", 0, work.now)
        inbox.add(work.tx, "INBOX", "digest", work.now, "partner", junk=False)
        names = dict.fromkeys(("trigger", "prompt", "version", "model"), "x")
        runs.add_all(work.tx, [runs.Run(at=work.now, input="a reply", cost=0.5, **names)])

    def kept_after(days):
        desk.clock.now += timedelta(days=days)
        desk.store.write(upkeep.daily)
        with desk.store.engine.begin() as tx:
            [mail], [run] = received(tx), runs.latest(tx, 9)
            return inbox.content(tx, desk.store.vault, mail), run.input, run.cost

    desk.store.write(store)
    assert kept_after(29) == (b"a mail", "a reply", 0.5)
    assert kept_after(2) == (b"a mail", None, 0.5)
    assert kept_after(1800) == (b"", None, 0.5)


def test_a_failed_transaction_leaves_nothing(desk):
    def orphan(work):
        work.record("note", text="lost")
        work.tx.execute(rotations.rotations.insert().values(connection_id=99))

    with pytest.raises(IntegrityError):
        desk.store.write(orphan)
    assert desk.journal() == []


def test_writers_take_turns_and_hold_up_no_reader(desk):
    def count(work):
        seen = marks.get(work.tx, "count") or 0
        marks.put(work.tx, "count", seen + 1)
        work.record("note", text="counted")
        assert (desk.store.read(lambda other: marks.get(other.tx, "count")) or 0) == seen

    with ThreadPoolExecutor(4) as writers:
        list(writers.map(lambda _: desk.store.write(count), range(24)))
    assert desk.store.read(lambda work: marks.get(work.tx, "count")) == 24
    assert journal.first_break(desk.journal()) is None


def test_names_and_addresses_are_matched_as_text(desk):
    number = desk.add("Société 100% Générale", contacts=["a_b@partner.example"])
    desk.add("Other", contacts=["axb@partner.example"])

    def found(work):
        by_contact = connections.with_contact(work.tx, "a_b@partner.example")
        return [one.id for one in by_contact], connections.of_partner(work.tx, "societe 100")

    assert desk.store.read(found) == ([number], [number])


def test_a_newer_database_is_refused(desk):
    desk.store.write(
        lambda w: w.tx.execute(text("UPDATE alembic_version SET version_num = '9999'"))
    )
    with pytest.raises(Refusal, match="newer_database"):
        desk.restart()


@pytest.mark.parametrize("works", [True, False])
def test_an_older_database_is_copied_then_migrated_whole_or_not_at_all(
    desk, tmp_path, monkeypatch, works
):
    acme, engine, released = desk.add(), desk.store.engine, upgrade.known_revisions()[-1]
    future = shutil.copytree(upgrade.MIGRATIONS, tmp_path / "migrations")
    (future / "versions" / "9000_next.py").write_text(
        f"from alembic import op\nrevision, down_revision = '9000', '{released}'\n"
        f"def upgrade():\n    op.execute('CREATE TABLE added (id INTEGER)')\n    assert {works}\n"
    )
    monkeypatch.setattr(upgrade, "MIGRATIONS", future)
    if works:
        desk.restart()
        assert desk.case(acme).connection.partner == "Acme"
    else:
        with pytest.raises(AssertionError):
            desk.restart()
    assert inspect(engine).has_table("added") == works
    assert upgrade.revision_of(engine) == ("9000" if works else released)
    engine.dispose()

    [path] = desk.settings.data_dir.glob(f"format-{released}-*.db")
    with upgrade.opened(path) as copy:
        assert upgrade.revision_of(copy) == released
        with copy.begin() as tx:
            assert connections.get(tx, acme).partner == "Acme"


@pytest.mark.parametrize("url", ["mysql://u:p@h/d", "nonsense", "postgresql://u:p@ss@h/d"])
def test_a_url_that_is_not_postgresql_is_refused(tmp_path, url):
    with pytest.raises(Refusal, match="bad_database_url"):
        Store(make_settings(tmp_path, database_url=url))


def test_a_remote_server_must_show_a_trusted_certificate(postgres, tmp_path):
    url = postgres.new_database().replace("127.0.0.1", NAME) + "?hostaddr=127.0.0.1"
    with pytest.raises(OperationalError, match="certificate") as error:
        Store(make_settings(tmp_path, database_url=url))
    assert PASSWORD not in str(error.value)
    Store(make_settings(tmp_path, database_url=url, network={"ca_file": postgres.ca_file})).close()
