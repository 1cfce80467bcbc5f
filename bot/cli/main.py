"""The `releve` command. Commands import what they need when they run, so `--help` stays quick."""

import atexit
import gc
import io
import os
import sys
from pathlib import Path
from typing import Annotated, cast

import typer

from bot.cli import (
    actions,
    audit,
    completion,
    context,
    daemon,
    demo,
    keys,
    mail,
    reading,
    runs,
    setup,
    speech,
    tables,
    upkeep,
)
from bot.cli.parser import App, Misuse
from bot.faults import Refusal

app = App(
    help="Rotate the SFTP keys that you share with your partners. Each command has its own --help.",
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in (demo, setup, daemon, tables, reading, actions, audit, runs, upkeep, mail, speech):
    app.add_typer(commands.app)
app.add_typer(completion.app)
app.add_typer(keys.app, name="key")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"releve {version('releve')}")
        raise typer.Exit


@app.callback()
def options(
    config: Annotated[
        Path,
        typer.Option(
            envvar="RELEVE_CONFIG", metavar="FILE", help="The settings file; or set RELEVE_CONFIG."
        ),
    ] = Path("releve.toml"),
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    context.current = context.Context(config)


def main() -> None:
    atexit.register(gc.freeze)  # The collection at exit would take a fifth of a command's time.
    for stream in sys.stdout, sys.stderr:  # A Latin-1 terminal has no ’ and no →.
        cast(io.TextIOWrapper, stream).reconfigure(errors="replace")
    try:
        sys.exit(app(prog_name="releve", standalone_mode=False))
    except Misuse as misuse:
        print(context.explained(misuse), misuse.usage, sep="\n", file=sys.stderr)
        sys.exit(2)
    except (Refusal, OSError) as error:
        sys.exit(context.explained(error))
    except typer.Abort:
        sys.exit("\n" + context.current.texts("cli.aborted"))
    except Exception as error:
        if os.environ.get("RELEVE_TRACEBACK"):
            raise
        # A database error wraps the driver's, whose first line names the cause.
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        sys.exit(context.current.texts("cli.crashed", kind=type(error).__name__, cause=cause))
