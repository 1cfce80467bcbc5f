"""Bringing a database to this release's schema, and copying one as it stands."""

import logging
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from datetime import UTC, datetime
from pathlib import Path

from sqlalchemy import JSON, Engine, MetaData, func, inspect, select, text

from bot.faults import Refusal
from bot.store import drafts
from bot.store.engine import sqlite_engine
from bot.store.schema import Tx

log = logging.getLogger(__name__)
MIGRATIONS = Path(__file__).parent / "migrations"


def known_revisions() -> list[str]:
    """From the file names, since importing Alembic would slow every command down."""
    return sorted(path.name.partition("_")[0] for path in MIGRATIONS.glob("versions/*.py"))


def revision_of(engine: Engine) -> str | None:
    with engine.connect().execution_options(readonly=True) as tx:
        if not inspect(tx).has_table("alembic_version"):
            return None
        revision: str | None = tx.scalar(text("SELECT version_num FROM alembic_version"))
        return revision


def upgrade(engine: Engine, copies: Path | None = None) -> None:
    """An older database is first copied into the folder `copies`."""
    found, known = revision_of(engine), known_revisions()
    if found == known[-1]:
        return
    if found and found not in known:
        raise Refusal("refusal.newer_database", found=found, known=known[-1])
    if found and copies:
        copy = copies / f"format-{found}-{datetime.now(UTC):%Y%m%d-%H%M%S}.db"
        with drafts.writing(copy) as draft:
            snapshot(engine, draft)
        log.warning("Migrating the database. Its copy: %s", copy)
    with engine.begin() as tx:
        migrate(tx)


def migrate(tx: Tx, revision: str = "head") -> None:
    from alembic import command
    from alembic.config import Config

    config = Config(attributes={"connection": tx})
    config.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
    command.upgrade(config, revision)


@contextmanager
def opened(path: Path) -> Iterator[Engine]:
    engine = sqlite_engine(path)
    try:
        yield engine
    finally:
        engine.dispose()


def snapshot(engine: Engine, path: Path) -> None:
    """One moment of either kind of database, as an SQLite file. It holds up no writer."""
    if engine.dialect.name == "sqlite":
        with closing(sqlite3.connect(str(engine.url.database), timeout=30)) as source:
            source.execute("VACUUM INTO ?", [str(path)])
        return
    revision = revision_of(engine)
    assert revision
    reader = engine.execution_options(readonly=True)
    with opened(path) as copy, copy.begin() as tx, reader.begin() as origin:
        migrate(tx, revision)
        copy_rows(origin, tx, _stored_tables(tx))


def load(file: Engine, postgres: Engine) -> None:
    """Replaces all that PostgreSQL holds with the rows of a file of the same format, at once."""
    with file.begin() as origin, postgres.begin() as tx:
        tables = _stored_tables(origin)
        copy_rows(origin, tx, tables)
        for table in tables.sorted_tables:
            if (number := table.autoincrement_column) is not None:
                sequence = func.pg_get_serial_sequence(table.name, number.name)
                tx.execute(select(func.setval(sequence, func.max(number))))


def _stored_tables(sqlite: Tx) -> MetaData:
    """As the file has them: it may be of an older format, and no value needs decoding."""
    tables = MetaData()
    tables.reflect(sqlite, only=lambda name, _: name != "alembic_version")
    for table in tables.sorted_tables:
        for column in table.c:
            column.type = column.type.as_generic()
            if isinstance(column.type, JSON):
                column.type = JSON(none_as_null=bool(column.nullable))
    return tables


def copy_rows(origin: Tx, tx: Tx, tables: MetaData) -> None:
    for table in reversed(tables.sorted_tables):
        tx.execute(table.delete())
    for table in tables.sorted_tables:
        query = select(table).order_by(*table.primary_key).execution_options(yield_per=100)
        for rows in origin.execute(query).mappings().partitions():
            tx.execute(table.insert(), [*map(dict, rows)])
