"""A sign of life during a long command."""

import sys
from collections.abc import Iterator
from contextlib import contextmanager

from bot.cli import context


@contextmanager
def working(code: str, /, **facts: object) -> Iterator[None]:
    """A spinner on standard error, if that is a terminal. Print only after it has ended."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import Progress, SpinnerColumn, TextColumn, TimeElapsedColumn

    columns = SpinnerColumn(), TextColumn("{task.description}", markup=False), TimeElapsedColumn()
    console = Console(stderr=True)
    with Progress(*columns, console=console, transient=True, redirect_stdout=False) as progress:
        progress.add_task(context.current.texts(code, **facts), total=None)
        yield
