import signal
import threading
import time

import pytest

from bot.faults import Refusal
from bot.store import lock
from bot.store.lock import daemon_is_running, daemon_lock
from tests.desk import make_settings


def test_a_second_daemon_is_refused_until_the_first_ends(database, tmp_path):
    settings = make_settings(tmp_path, **database)
    with daemon_lock(settings):
        assert daemon_is_running(settings)
        with pytest.raises(Refusal, match="daemon_running"), daemon_lock(settings):
            pass
    assert not daemon_is_running(settings)


def test_one_postgresql_database_has_one_daemon_whatever_the_data_folder(postgres, tmp_path):
    url = postgres.new_database()
    first, second = (make_settings(tmp_path / name, database_url=url) for name in "ab")
    unrelated = make_settings(tmp_path / "c", database_url=postgres.new_database())
    with daemon_lock(first):
        assert daemon_is_running(second) and not daemon_is_running(unrelated)
        with pytest.raises(Refusal, match="daemon_running"), daemon_lock(second):
            pass
    with daemon_lock(second):
        assert daemon_is_running(first)


def test_looking_never_makes_a_starting_daemon_fail(tmp_path):
    settings, over = make_settings(tmp_path), threading.Event()

    def look():
        while not over.is_set():
            daemon_is_running(settings)

    looker = threading.Thread(target=look)
    looker.start()
    try:
        for _ in range(300):
            with daemon_lock(settings):
                assert daemon_is_running(settings)
    finally:
        over.set()
        looker.join()


def cut_connections(postgres, url):
    name = url.rpartition("/")[2]
    sessions = f"pg_stat_activity WHERE datname = '{name}'"
    postgres.execute(f"SELECT pg_terminate_backend(pid, 5000) FROM {sessions}")


def test_a_lost_connection_takes_the_lock_again(postgres, tmp_path, monkeypatch):
    monkeypatch.setattr(lock, "CHECK_SECONDS", 0.02)
    settings = make_settings(tmp_path, database_url=(url := postgres.new_database()))
    with daemon_lock(settings):
        cut_connections(postgres, url)
        assert any(time.sleep(0.05) or daemon_is_running(settings) for _ in range(200))


def test_a_daemon_that_lost_its_database_to_another_stops(postgres, tmp_path, monkeypatch):
    import psycopg

    url, stopped = postgres.new_database(), threading.Event()
    first, second = (make_settings(tmp_path / name, database_url=url) for name in "ab")
    monkeypatch.setattr(lock, "CHECK_SECONDS", 0.02)
    before = signal.signal(signal.SIGTERM, lambda *_: stopped.set())
    try:
        with daemon_lock(first), psycopg.connect(url, autocommit=True) as other:
            # In one statement, so that the first cannot come back in between.
            other.execute(
                "SELECT pg_terminate_backend(pid), pg_advisory_lock(objid::bigint) FROM pg_locks"
                " WHERE locktype = 'advisory'"
            )
            assert stopped.wait(10)
            assert daemon_is_running(second)
    finally:
        signal.signal(signal.SIGTERM, before)
