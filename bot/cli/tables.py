"""The team's table: files, Airtable and the calendar."""

import sys
from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from bot.cli import context
from bot.cli.context import printable
from bot.cli.parser import App
from bot.cli.progress import working
from bot.cli.questions import agrees
from bot.faults import Refusal

app = App()
airtable = App(help="The team's Airtable table.")
app.add_typer(airtable, name="airtable")
DryRun = Annotated[
    bool, typer.Option("--dry-run", help="Show what it would do, and change nothing.")
]


@app.command("import")
def import_file(
    file: Annotated[Path, typer.Argument(help="A CSV or xlsx file of 10 MB at most.")],
    dry_run: DryRun = False,
) -> None:
    """Add and update partners from a spreadsheet. It mails nobody."""
    from bot.agents.importing import import_sheet
    from bot.tables import files
    from bot.views.table import report

    here = context.current
    actor = here.actor
    with file.open("rb") as stream, working("progress.import"):
        sheet = files.read(stream.read(files.MAX_BYTES + 1), here.settings)
        imported = here.store.write(lambda w: import_sheet(w.by(actor), sheet, dry_run=dry_run))
    print(printable(report(here.texts, imported, dry_run=dry_run, limit=sys.maxsize).text))


@app.command()
def export(
    file: Annotated[Path, typer.Argument(help="A name that ends in .csv or .xlsx.")],
    force: Annotated[
        bool, typer.Option("--force", help="Replace a file that is not an earlier export.")
    ] = False,
) -> None:
    """Write every connection to a spreadsheet. It imports back as it is."""
    from bot.tables import files, writing
    from bot.views import table

    here = context.current
    settings, t = here.settings, here.texts
    formats = {".csv": writing.as_csv, ".xlsx": writing.as_xlsx}
    if file.suffix.lower() not in formats:
        raise Refusal("table.export_format", file=str(file))
    if not force and file.is_file() and (earlier := file.read_bytes()):
        try:
            ours = files.read(earlier, settings).headings == writing.headings(settings)
        except Refusal:
            ours = False
        if not ours:  # It may be the team's own table, with columns that we do not keep.
            raise Refusal("table.not_an_export", file=str(file))
    with working("progress.export"):
        rows = here.store.read(table.rows)
        file.write_bytes(formats[file.suffix.lower()](rows, settings))
    print(t("table.exported", count=len(rows), file=str(file)))


@app.command()
def calendar(
    output: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Instead of standard output.")
    ] = None,
) -> None:
    """Write the coming year's expiries as one .ics file."""
    from bot.views.invitations import expiries

    here = context.current
    with working("progress.export"):
        content = here.store.read(expiries, here.texts)
    if output is None:
        sys.stdout.buffer.write(content)
    elif output.is_file() and output.suffix.lower() != ".ics":  # Never the table or the settings.
        raise Refusal("refusal.file_exists", path=str(output))
    else:
        output.write_bytes(content)


@airtable.command()
def setup(dry_run: DryRun = False) -> None:
    """Create the table, or add the columns that it lacks. Nothing is removed."""
    import asyncio

    from bot.sync import setup

    here = context.current
    settings, t = here.settings, here.texts

    def agreed(layout: object, lacks: Sequence[object]) -> bool:
        print(printable(t("airtable.survey", layout=layout, lacks=lacks)))
        asked = bool(lacks) and sys.stdin.isatty()
        return not dry_run and (not asked or agrees(t("airtable.go_on")))

    async def prepare() -> None:
        async with setup.opened(settings) as base:
            layout = await setup.prepare(here.store, base, here.actor, agreed)
        if layout is None:
            return
        if faults := setup.faults(layout, settings):
            raise Refusal("airtable.alert", faults=faults, count=len(faults))
        print(t("airtable.ready"))

    asyncio.run(prepare())


@airtable.command()
def sync() -> None:
    """Merge with the table now. It starts no rotation."""
    import asyncio

    from bot.store import connections
    from bot.store.lock import daemon_is_running
    from bot.sync import setup
    from bot.sync.exchange import Exchange

    here = context.current
    store, actor, t = here.store, here.actor, here.texts
    if here.settings.airtable and daemon_is_running(here.settings):
        store.write(lambda work: work.by(actor).record("airtable.sync_asked"))
        print(t("airtable.daemon_syncs"))
        return

    async def merge() -> Exchange:
        async with setup.opened(here.settings) as base:
            exchange = Exchange(store, base)
            await exchange.catch_up()
        return exchange

    with working("progress.sync"):
        exchange = asyncio.run(merge())
    print(t("airtable.in_step", count=len(store.read(lambda w: connections.all_names(w.tx)))))
    if faults := exchange.faults:
        raise Refusal("airtable.alert", faults=faults, count=len(faults))
