"""Running the daemon."""

import typer

from bot.cli import context

app = typer.Typer()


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
        asyncio.run(Daemon(here.store).run_until_signalled())
        here.store.close()
