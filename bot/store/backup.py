"""Backups: one SQLite file, whichever database it came from, and without the master key."""

import os
import re
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import Engine
from sqlalchemy.exc import DatabaseError

from bot.config import Settings
from bot.faults import Refusal
from bot.keys.vault import Vault
from bot.store import drafts, journal, master_key
from bot.store.engine import database_file, open_engine, place_of
from bot.store.schema import Tx
from bot.store.upgrade import load, opened, revision_of, snapshot, upgrade

_DATED = re.compile(r"releve-\d{8}T\d{6}Z\.db")


def dated_name(now: datetime) -> str:
    return f"releve-{now.astimezone(UTC):%Y%m%dT%H%M%SZ}.db"


def write(engine: Engine, vault: Vault, path: Path) -> None:
    """`path` appears only once the copy is whole and checked."""
    if path.exists():
        raise Refusal("refusal.file_exists", path=str(path))
    with drafts.writing(path) as draft:
        snapshot(engine, draft)
        with opened(draft) as copy, copy.begin() as tx:
            _check_file(tx, place_of(engine))
            _check_sealed(tx, vault, place_of(engine))


def prune(folder: Path, keep: int) -> None:
    for path in sorted(path for path in folder.iterdir() if _DATED.fullmatch(path.name))[:-keep]:
        path.unlink()


@contextmanager
def restoring(settings: Settings, path: Path, key: str | None, aside: Path) -> Iterator[Tx]:
    """A transaction on a checked copy of the backup, which then takes the database's place.

    `key` opens the backup, if this installation's does not. What was there goes to `aside`.
    """
    key = key or master_key.configured_key(settings)
    with drafts.draft_beside(database_file(settings)) as draft:
        shutil.copyfile(path, draft)
        with opened(draft) as copy:
            _check_backup(copy, key, str(path))
            with copy.begin() as tx:
                if not master_key.is_configured(settings):
                    master_key.write_key(master_key.key_file(settings), key)
                elif (ours := master_key.configured_key(settings)) != key:
                    master_key.reseal(tx, Vault(key), Vault(ours))
                yield tx
            if settings.database_url:
                return _replace_postgres(settings, copy, aside)
        _replace_sqlite(database_file(settings), draft, aside)


def _check_backup(copy: Engine, key: str, path: str) -> None:
    try:
        if revision_of(copy) is None:
            raise Refusal("upkeep.not_a_backup", path=path)
        upgrade(copy)
        with copy.begin() as tx:
            _check_file(tx, path)
            if not master_key.opens(tx, key):
                raise Refusal("upkeep.other_master_key", path=path)
            _check_sealed(tx, Vault(key), path)
    except DatabaseError as error:
        raise Refusal("upkeep.damaged", path=path, cause=str(error.orig)) from None


def _check_file(tx: Tx, path: str) -> None:
    if (cause := tx.exec_driver_sql("PRAGMA integrity_check(1)").scalar_one()) != "ok":
        raise Refusal("upkeep.damaged", path=path, cause=cause.splitlines()[-1])
    if entry := journal.first_break(journal.after(tx)):
        raise Refusal("upkeep.broken_journal", path=path, entry=entry)


def _check_sealed(tx: Tx, vault: Vault, path: str) -> None:
    try:
        for _ in master_key.sealed_values(tx, vault):
            pass
    except Refusal:
        raise Refusal("upkeep.damaged_secret", path=path) from None


def _replace_sqlite(live: Path, draft: Path, aside: Path) -> None:
    """The live file may be damaged, so it is never opened; nor is its name ever left vacant."""
    if live.exists():
        os.link(live, aside)
    if (log := Path(f"{live}-wal")).exists():
        log.replace(f"{aside}-wal")
    Path(f"{live}-shm").unlink(missing_ok=True)
    drafts.put_in_place(draft, live)


def _replace_postgres(settings: Settings, copy: Engine, aside: Path) -> None:
    engine = open_engine(settings)
    try:
        had_tables = revision_of(engine)
        upgrade(engine)
        if had_tables:
            with drafts.writing(aside) as draft:
                snapshot(engine, draft)
        load(copy, engine)
    finally:
        engine.dispose()
