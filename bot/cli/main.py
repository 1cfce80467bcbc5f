"""The `releve` command. Commands import what they need when they run, so `--help` stays quick."""

import errno
import os
import sys
from pathlib import Path
from typing import Annotated

import typer

from bot.cli import (
    actions,
    audit,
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
from bot.cli.help import Commands
from bot.faults import Refusal

app = typer.Typer(
    cls=Commands,
    help="Rotate the SFTP keys that you share with your partners.",
    no_args_is_help=True,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for commands in (demo, setup, daemon, tables, reading, actions, audit, runs, upkeep, mail, speech):
    app.add_typer(commands.app)
app.add_typer(keys.app, name="key")


def _show_version(asked: bool) -> None:
    if asked:
        from importlib.metadata import version

        print(f"releve {version('releve')}")
        raise typer.Exit


@app.callback()
def options(
    config: Annotated[
        Path, typer.Option(envvar="RELEVE_CONFIG", metavar="FILE", help="The settings file.")
    ] = Path("releve.toml"),
    version: Annotated[
        bool,
        typer.Option("--version", callback=_show_version, is_eager=True, help="Show the version."),
    ] = False,
) -> None:
    context.current = context.Context(config)


def main() -> None:
    try:
        app(prog_name="releve")
    except Refusal as refusal:
        sys.exit(context.current.texts.refusal(refusal))
    except OSError as error:
        if error.filename and error.errno in (errno.ENOENT, errno.EACCES, errno.EISDIR):
            code = f"cli.{errno.errorcode[error.errno]}"
            sys.exit(context.current.texts(code, path=error.filename))
        sys.exit(f"{error.filename}: {error.strerror}" if error.filename else str(error))
    except Exception as error:
        if os.environ.get("RELEVE_TRACEBACK"):
            raise
        # A database error wraps the driver's, whose first line names the cause.
        cause = str(getattr(error, "orig", error)).partition("\n")[0]
        sys.exit(context.current.texts("cli.crashed", kind=type(error).__name__, cause=cause))
