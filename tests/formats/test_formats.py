"""A database written in each format opens, whole, and its work goes on."""

import lzma
import shutil
from pathlib import Path

import pytest

from bot.store import appointments, inbox, journal, keyring, outbox, proposals
from bot.store.tables import all_tables
from bot.store.upgrade import known_revisions
from bot.views import journal as journal_view
from bot.views.message import texts_for
from tests.desk import Desk, received


@pytest.mark.parametrize("revision", known_revisions())
def test_it_opens_whole(tmp_path, revision):
    kept, data = Path(__file__).with_name(revision), tmp_path / "data"
    data.mkdir()
    (data / "releve.db").write_bytes(lzma.decompress((kept / "releve.db.xz").read_bytes()))
    shutil.copyfile(kept / "master.key", data / "master.key")

    def check(work):
        tx = work.tx
        for table in all_tables().tables.values():
            tx.execute(table.select()).all()  # Decodes each stored action and effect.
        assert [(case.connection.partner.split()[0], case.status) for case in work.cases()] == [
            ("Acme", "activated"),
            ("Beta", "activated"),
            ("Delta", "emailed"),
            ("Gamma", "confirmed"),
            ("Société", "escalated"),
            ("Zeta", "activated"),
        ]
        entries = list(journal.after(tx))
        assert journal.first_break(entries) is None
        assert len(journal_view.lines(work, texts_for(work.settings), entries)) > 100
        active = work.cases()[0].connection.active_key
        assert keyring.pair(tx, work.vault, active).public.fingerprint == active
        assert b"is installed" in inbox.content(tx, work.vault, received(tx)[0])
        assert outbox.pending(tx) and appointments.upcoming(tx) and proposals.all_open(tx)

    desk = Desk(tmp_path)
    desk.store.read(check)
    desk.close()
