"""The command line inside the test's process, which saves a second of imports at each call."""

import contextlib
import io

from typer.main import get_command

from bot.cli import context
from bot.cli.main import app


def run_on(settings, *arguments):
    """What the command printed. A `Refusal` comes through as it is."""
    here = context.current = context.Context(settings.data_dir / "unread.toml")
    here.settings = settings
    command = get_command(app).commands[arguments[0]]
    try:
        with contextlib.redirect_stdout(io.StringIO()) as output:
            command.main([*map(str, arguments[1:])], standalone_mode=False)
    finally:
        if "store" in vars(here):
            here.store.close()
    return output.getvalue()
