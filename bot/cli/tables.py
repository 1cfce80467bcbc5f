"""The team's table: files, Airtable and the calendar."""

import typer

app = typer.Typer()
