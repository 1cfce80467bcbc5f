"""`releve mail`: what the daemon would make of a mail."""

import typer

app = typer.Typer()
