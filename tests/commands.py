"""The command line inside the test's process, which saves a second of imports at each call.

Each returns what the command printed. A `Refusal` comes through as it is.
"""

import contextlib
import io

from typer.main import get_command

from bot.cli import context
from bot.cli.main import app


def run_with(config, *arguments):
    return _run(context.Context(config), arguments)


def run_on(settings, *arguments):
    here = context.Context(settings.data_dir / "unread.toml")
    here.settings = settings
    return _run(here, arguments)


def _run(here, arguments):
    context.current = here
    command = get_command(app).commands[arguments[0]]
    try:
        with contextlib.redirect_stdout(io.StringIO()) as output:
            command.main([*map(str, arguments[1:])], arguments[0], standalone_mode=False)
    finally:
        if "store" in vars(here):
            here.store.close()
    return output.getvalue()
