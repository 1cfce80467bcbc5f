"""Voice notes."""

import typer

app = typer.Typer()
