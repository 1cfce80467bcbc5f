"""What the checks share. Each returns what it found: nothing, if all is well."""

from dataclasses import dataclass, field
from pathlib import Path

from bot.config import Settings
from bot.faults import Refusal
from bot.store.database import Store


class Note:
    """Worth knowing, and no fault."""

    def __init__(self, code: str, /, **facts: object) -> None:
        self.code = code
        self.facts = facts


Result = Refusal | Note


@dataclass
class Patient:
    settings: Settings
    config: Path
    store: Store | None = None  # None if it would not open.
    sound: set[str] = field(default_factory=set)  # The checks passed so far.
