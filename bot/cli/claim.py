"""A new, private file for something whose export is journaled."""

import os
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from bot.faults import Refusal


@contextmanager
def claimed(path: Path) -> Iterator[BinaryIO]:
    """Claimed first and filled last: nothing leaves without its journal entry."""
    try:
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT | os.O_EXCL, 0o600)
    except FileExistsError:
        raise Refusal("refusal.file_exists", path=str(path)) from None
    with os.fdopen(descriptor, "wb") as file:
        try:
            yield file
        except BaseException:
            path.unlink()
            raise
