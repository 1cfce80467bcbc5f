"""The model's runs."""

import typer

app = typer.Typer()
