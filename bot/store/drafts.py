"""Private files that appear whole or not at all, and then outlive a power cut."""

import os
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path


@contextmanager
def writing(path: Path) -> Iterator[Path]:
    """A draft, which takes the place of `path` unless the block raises."""
    with draft_beside(path) as draft:
        yield draft
        put_in_place(draft, path)


@contextmanager
def draft_beside(path: Path) -> Iterator[Path]:
    """A private, empty file on the same disk. What is left of it is removed."""
    with tempfile.TemporaryDirectory(prefix=".draft-", dir=path.parent) as folder:
        draft = Path(folder) / path.name
        draft.touch(mode=0o600)
        yield draft


def put_in_place(draft: Path, path: Path) -> None:
    _sync(draft)
    draft.replace(path)
    _sync(path.parent)


def _sync(path: Path) -> None:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        os.fsync(descriptor)
    finally:
        os.close(descriptor)
