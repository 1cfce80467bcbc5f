"""Backups and the master key."""

import typer

app = typer.Typer()
