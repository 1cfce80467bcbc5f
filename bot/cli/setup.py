"""Installing and checking."""

import typer

app = typer.Typer()
