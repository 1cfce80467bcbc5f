"""How the outside watches the daemon."""

from collections.abc import Sequence

from bot.store.database import Store
from bot.supervision import Loop


def watch_loops(store: Store, watched: Sequence[Loop]) -> list[Loop]:
    return []
