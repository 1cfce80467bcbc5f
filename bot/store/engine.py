"""Opening the database: SQLite in the data folder, or PostgreSQL by URL."""

import sqlite3
import ssl
from pathlib import Path

from sqlalchemy import URL, Engine, create_engine, event, make_url
from sqlalchemy.exc import ArgumentError

from bot.config import Settings, is_loopback
from bot.faults import Refusal
from bot.store.schema import Tx

_WRITER_LOCK = 0x52454C  # Any number, as long as every process takes the same.
_TIMEOUTS = {"connect_timeout": "10", "keepalives_idle": "30", "tcp_user_timeout": "60000"}


def database_file(settings: Settings) -> Path:
    return settings.data_dir / "releve.db"


def open_engine(settings: Settings) -> Engine:
    """Writers run one at a time on both databases; a `readonly` connection blocks nobody."""
    if settings.database_url:
        return _postgres(
            _address(settings.database_url.get_secret_value(), settings.network.ca_file)
        )
    return sqlite_engine(database_file(settings))


def place_of(engine: Engine) -> str:
    """Where the database is, without its credentials."""
    url = engine.url
    return f"{url.host}/{url.database}" if url.host else str(url.database)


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


def _address(text: str, ca_file: Path | None) -> URL:
    try:
        url = make_url(text)
    except ArgumentError, ValueError:
        raise Refusal("upkeep.bad_database_url") from None
    # An unescaped @ in the password would put the rest of it in every error about the host.
    if url.get_backend_name() not in ("postgres", "postgresql") or "@" in (url.host or ""):
        raise Refusal("upkeep.bad_database_url")
    defaults = dict(_TIMEOUTS)
    if url.host and not is_loopback(url.host) and "sslmode" not in url.query:
        # libpq's own default accepts any certificate, and falls back to clear text.
        authorities = ca_file or ssl.get_default_verify_paths().cafile or "system"
        defaults |= {"sslmode": "verify-full", "sslrootcert": str(authorities)}
    return url.set(drivername="postgresql+psycopg", query={**defaults, **url.query})


def _postgres(address: URL) -> Engine:
    try:
        engine = create_engine(address, pool_pre_ping=True, hide_parameters=True)
    except ImportError:
        raise Refusal("refusal.missing_extra", extra="postgres") from None

    @event.listens_for(engine, "begin")
    def begin(tx: Tx) -> None:
        if _reads_only(tx):
            tx.exec_driver_sql("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        else:
            tx.exec_driver_sql(
                "SET TRANSACTION ISOLATION LEVEL READ COMMITTED; SET LOCAL lock_timeout = '30s';"
                f" SELECT pg_advisory_xact_lock({_WRITER_LOCK})"
            )

    return engine


def _reads_only(tx: Tx) -> bool:
    return bool(tx.get_execution_options().get("readonly"))
