"""One daemon for each data folder, and for each PostgreSQL database."""

import fcntl
import logging
import os
import signal
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress

from sqlalchemy import Connection, Engine, text
from sqlalchemy.exc import DBAPIError

from bot.config import Settings
from bot.faults import Refusal
from bot.store.engine import open_engine, place_of

log = logging.getLogger(__name__)
CHECK_SECONDS = 10.0
_DAEMON_LOCK = 0x52454D  # Any number but the writers'.
_IS_HELD = text(
    "SELECT count(*) FROM pg_locks JOIN pg_database ON pg_database.oid = database"
    f" WHERE datname = current_database() AND locktype = 'advisory' AND objid = {_DAEMON_LOCK}"
)


@contextmanager
def daemon_lock(settings: Settings) -> Iterator[None]:
    """Freed when the process ends, however it ends."""
    with ExitStack() as held:
        with _gate(settings):
            if not _lock_folder(settings, held):
                raise Refusal("refusal.daemon_running", path=str(settings.data_dir))
        if settings.database_url:
            held.enter_context(_database_lock(settings))
        yield


def daemon_is_running(settings: Settings) -> bool:
    if settings.database_url:
        with _engine(settings) as engine, engine.begin() as tx:
            return bool(tx.scalar(_IS_HELD))
    with _gate(settings), ExitStack() as held:
        return not _lock_folder(settings, held)


@contextmanager
def _gate(settings: Settings) -> Iterator[None]:
    """Looking means taking the lock for an instant. A starting daemon waits here meanwhile."""
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    folder = os.open(settings.data_dir, os.O_RDONLY)
    try:
        fcntl.flock(folder, fcntl.LOCK_EX)
        yield
    finally:
        os.close(folder)


def _lock_folder(settings: Settings, held: ExitStack) -> bool:
    file = held.enter_context((settings.data_dir / "daemon.lock").open("a"))
    try:
        fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


@contextmanager
def _engine(settings: Settings) -> Iterator[Engine]:
    engine = open_engine(settings)
    try:
        yield engine.execution_options(readonly=True)
    finally:
        engine.dispose()


@contextmanager
def _database_lock(settings: Settings) -> Iterator[None]:
    with _engine(settings) as engine, engine.connect() as session:
        if not _lock_database(session):
            raise Refusal("refusal.daemon_running", path=place_of(engine))
        over = threading.Event()
        keeper = threading.Thread(target=_keep, args=(session, over), daemon=True)
        keeper.start()
        try:
            yield
        finally:
            over.set()
            keeper.join()
            if not session.invalidated:  # Closing would free it too, but only a moment later.
                with suppress(DBAPIError):
                    session.exec_driver_sql("SELECT pg_advisory_unlock_all()")


def _lock_database(session: Connection) -> bool:
    with session.begin():
        # So that the server frees the lock of a host that vanished in a minute, not in two hours.
        for setting in "idle = 30", "interval = 10", "count = 3":
            session.exec_driver_sql(f"SET tcp_keepalives_{setting}")
        return bool(session.scalar(text(f"SELECT pg_try_advisory_lock({_DAEMON_LOCK})")))


def _keep(session: Connection, over: threading.Event) -> None:
    """The lock dies with its connection, as when the server restarts: take it again, or stop."""
    while not over.wait(CHECK_SECONDS):
        with suppress(DBAPIError):  # The loops report a database that is down.
            if not _lock_database(session):
                log.error("another daemon has taken the database")
                os.kill(os.getpid(), signal.SIGTERM)
                return
