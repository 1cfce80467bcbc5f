"""The team's table: files, Airtable and the calendar."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from bot.cli import context
from bot.cli.context import printable

app = typer.Typer()


@app.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(help="A CSV or xlsx file of 10 MB at most.")],
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Show what it would do, and change nothing.")
    ] = False,
) -> None:
    """Add and update partners from a spreadsheet. It mails nobody."""
    from bot.agents.importing import import_sheet
    from bot.tables import files
    from bot.views.table import report

    here = context.current
    actor = here.actor
    with file.open("rb") as stream:
        sheet = files.read(stream.read(files.MAX_BYTES + 1), here.settings)
    imported = here.store.write(lambda work: import_sheet(work.by(actor), sheet, dry_run=dry_run))
    print(printable(report(here.texts, imported, dry_run=dry_run, limit=sys.maxsize).text))
