"""Audit: the journal's chain, evidence and the report."""

import typer

app = typer.Typer()
