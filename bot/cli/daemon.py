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
        asyncio.run(daemon.run_until_signalled())
        here.store.close()
