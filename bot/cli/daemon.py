"""Running the daemon."""

import gc

from bot.cli import context
from bot.cli.parser import App

app = App()


@app.command()
def run() -> None:
    """Run the daemon until SIGTERM or Ctrl-C."""
    import signal
    import sys

    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))  # Start-up takes seconds.
    from bot.store.lock import daemon_lock

    here = context.current
    with daemon_lock(here.settings):
        import asyncio

        from bot import logs
        from bot.daemon import Daemon

        logs.configure(here.settings)
        daemon = Daemon(here.store)
        # The libraries' models are permanent, and each walk through them would stall the loop.
        gc.collect()
        gc.freeze()
        _give_back_large_blocks()
        asyncio.run(daemon.run_until_signalled())
        here.store.close()


def _give_back_large_blocks() -> None:
    """Left to tune these two itself, glibc keeps 60 MiB for good after one large mail."""
    import ctypes

    trim_threshold, mmap_threshold = -1, -3  # From malloc.h.
    if mallopt := getattr(ctypes.CDLL(None), "mallopt", None):
        mallopt(mmap_threshold, 2**20)
        mallopt(trim_threshold, 2**21)
