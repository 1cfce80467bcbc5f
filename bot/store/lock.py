"""One daemon for each data folder."""

import fcntl
from collections.abc import Iterator
from contextlib import contextmanager

from bot.config import Settings
from bot.faults import Refusal


@contextmanager
def daemon_lock(settings: Settings) -> Iterator[None]:
    """The kernel frees it when the process ends, however it ends."""
    settings.data_dir.mkdir(mode=0o700, parents=True, exist_ok=True)
    with (settings.data_dir / "daemon.lock").open("a") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise Refusal("refusal.daemon_running", path=str(settings.data_dir)) from None
        yield


def daemon_is_running(settings: Settings) -> bool:
    try:
        with daemon_lock(settings):
            return False
    except Refusal:
        return True
