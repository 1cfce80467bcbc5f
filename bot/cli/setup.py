"""Installing and checking."""

import sys
import textwrap
from pathlib import Path
from typing import Annotated, Literal

import typer

from bot import paths
from bot.cli import context, units
from bot.cli.context import Json, print_json, printable
from bot.cli.parser import App
from bot.cli.progress import working
from bot.cli.questions import ask
from bot.rotation.model import Language

app = App()
_WHO = "'Name <address> [login] [Telegram id]'. Repeat for several."


def _option(help: str, metavar: str = "TEXT") -> object:
    return typer.Option(help=help, metavar=metavar)


@app.command()
def init(
    ctx: typer.Context,
    organisation: Annotated[str | None, _option("The name that partners see.")] = None,
    address: Annotated[str | None, _option("Relève's own mailbox.", "ADDRESS")] = None,
    provider: Annotated[str | None, _option("Who hosts it.", "gmail|microsoft|other")] = None,
    imap: Annotated[str | None, _option("For another provider.", "HOST[:PORT]")] = None,
    smtp: Annotated[str | None, _option("For another provider.", "HOST[:PORT]")] = None,
    username: Annotated[str | None, _option("The mailbox's login, if not its address.")] = None,
    tenant: Annotated[str | None, _option("Microsoft 365: the directory's id.", "ID")] = None,
    client_id: Annotated[str | None, _option("Microsoft 365: the application's id.", "ID")] = None,
    operator: Annotated[list[str] | None, _option(_WHO, "PERSON")] = None,
    approver: Annotated[list[str] | None, _option("Who approves keys.", "PERSON")] = None,
    security: Annotated[list[str] | None, _option("Who gets escalations.", "PERSON")] = None,
    airtable_base: Annotated[str | None, _option("The base's id, as app….", "ID")] = None,
    ca_file: Annotated[str | None, _option("The company's certificate authority.", "FILE")] = None,
    language: Annotated[Language | None, typer.Option(help="The team's language.")] = None,
    timezone: Annotated[str, _option("The team's time zone.", "ZONE")] = "Europe/Paris",
    data_dir: Annotated[str, _option("From the settings file's folder.", "FOLDER")] = "data",
) -> None:
    """Write the settings file. At a terminal, it asks for what the flags leave out.

    Secrets are asked for, or read from their variables: RELEVE_MAIL__IMAP__PASSWORD,
    RELEVE_MAIL__OAUTH__CLIENT_SECRET, RELEVE_TELEGRAM__TOKEN, RELEVE_CLAUDE__API_KEY,
    RELEVE_AIRTABLE__TOKEN and RELEVE_NETWORK__PROXY.
    """
    from bot.cli.interview import Interview
    from bot.locales.texts import texts_in

    here = context.current
    while language is None and sys.stdin.isatty() and not paths.exists(here.config):
        default = here.texts.language
        answer = ask(f"Langue / Language (fr, en) [{default}]").lower() or default
        language = next((one for one in Language if answer.startswith(one)), None)
    Interview(texts_in(language or Language.FR), here.config, ctx.params).run()


@app.command()
def doctor(json: Json = False) -> None:
    """Try each service, and name the remedy for each fault."""
    import asyncio

    from bot.doctor.examination import examine

    here = context.current
    settings, t = here.settings, here.texts

    async def show() -> bool:
        sound = True
        findings = examine(settings, here.config, t)
        while True:
            with working("progress.doctor"):
                finding = await anext(findings, None)
            if finding is None:
                return sound
            sound &= finding.state != "fault"
            if json:
                print_json([finding])
            else:
                state = typer.style(t(f"doctor.{finding.state}").ljust(7), _COLOURS[finding.state])
                text = _indented(printable(finding.text), 26)
                typer.echo(f"{state} {t(f'doctor.{finding.check}'):17} {text}")

    if not asyncio.run(show()):
        raise typer.Exit(1)


_COLOURS = {"ok": "green", "note": "yellow", "fault": "red"}


def _indented(text: str, column: int) -> str:
    """Wrapped for a terminal, so that the states stay in sight; otherwise one line."""
    if not sys.stdout.isatty():
        return text
    width = max(typer.get_terminal_size().columns - column, 30)
    lines = textwrap.wrap(text, width, break_long_words=False, break_on_hyphens=False)
    return ("\n" + " " * column).join(lines)


@app.command("units")
def print_units(
    unit: Annotated[
        Literal["releve.service", "releve-backup.service", "releve-backup.timer", "releve"] | None,
        typer.Argument(metavar="UNIT", help="One unit's file name, or releve for the launcher."),
    ] = None,
    output: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="Write them there instead.")
    ] = None,
) -> None:
    """Print the systemd units, fitted to this installation."""
    here = context.current
    for one in [unit] if unit else units.UNITS:
        text = units.fitted(one, here.config, here.settings if paths.exists(here.config) else None)
        if output:
            (output / one).write_text(text, encoding="utf-8")
            (output / one).chmod(0o755 if one == units.LAUNCHER else 0o644)
            print(output / one)
        else:
            print(text if unit else f"# {one}\n{text}\n", end="")
