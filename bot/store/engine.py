"""Opening the database: SQLite in the data folder, or PostgreSQL by URL."""

import sqlite3
from pathlib import Path

from sqlalchemy import URL, Engine, create_engine, event, make_url

from bot.config import Settings
from bot.faults import Refusal
from bot.store.schema import Tx

_WRITER_LOCK = 0x52454C  # Any number, as long as every process takes the same.


def database_file(settings: Settings) -> Path:
    return settings.data_dir / "releve.db"


def open_engine(settings: Settings) -> Engine:
    """Writers run one at a time on both databases; a `readonly` connection blocks nobody."""
    if settings.database_url:
        return _postgres(settings.database_url.get_secret_value())
    return sqlite_engine(database_file(settings))


def sqlite_engine(path: Path) -> Engine:
    if not path.exists():
        path.touch(mode=0o600)
    url = URL.create("sqlite", database=str(path))
    engine = create_engine(url, connect_args={"timeout": 30}, hide_parameters=True)

    @event.listens_for(engine, "connect")
    def configure(connection: sqlite3.Connection, _: object) -> None:
        connection.isolation_level = None  # We emit BEGIN, so that DDL and savepoints roll back.
        # secure_delete: a destroyed key must not linger in a free page.
        for pragma in "journal_mode=WAL", "synchronous=FULL", "foreign_keys=ON", "secure_delete=ON":
            connection.execute(f"PRAGMA {pragma}")

    @event.listens_for(engine, "begin")
    def begin(tx: Tx) -> None:
        tx.exec_driver_sql("BEGIN" if _reads_only(tx) else "BEGIN IMMEDIATE")

    return engine


def _postgres(url: str) -> Engine:
    try:
        address = make_url(url).set(drivername="postgresql+psycopg")
        engine = create_engine(address, pool_pre_ping=True, hide_parameters=True)
    except ImportError:
        raise Refusal("refusal.missing_extra", extra="postgres") from None

    @event.listens_for(engine, "begin")
    def begin(tx: Tx) -> None:
        if _reads_only(tx):
            tx.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        else:
            tx.exec_driver_sql(f"SELECT pg_advisory_xact_lock({_WRITER_LOCK})")

    return engine


def _reads_only(tx: Tx) -> bool:
    return bool(tx.get_execution_options().get("readonly"))
