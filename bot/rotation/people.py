"""Who acts, and through which door."""

from dataclasses import dataclass
from enum import StrEnum


class Role(StrEnum):
    OPERATOR = "operator"
    APPROVER = "approver"
    SECURITY = "security"


class Channel(StrEnum):
    CLI = "cli"
    TELEGRAM = "telegram"
    MAIL = "mail"
    WEB = "web"
    MODEL = "model"  # A model's tool call, with the rights of the person who wrote to it.
    TABLE = "table"
    DAEMON = "daemon"


@dataclass(frozen=True, slots=True)
class Actor:
    name: str
    roles: frozenset[Role]
    channel: Channel
    proposer: str | None = None  # Whose proposal this actor's click carries out.

    @property
    def hands(self) -> tuple[str, ...]:
        """The people who answer for the action."""
        names = (self.proposer, self.name)
        return tuple(dict.fromkeys(name for name in names if name and name not in MACHINES))


DAEMON = Actor("daemon", frozenset(), Channel.DAEMON)
TABLE = Actor("table", frozenset({Role.OPERATOR}), Channel.TABLE)
UNIDENTIFIED = Actor("unidentified", frozenset({Role.OPERATOR}), Channel.CLI)
MACHINES = frozenset({DAEMON.name, TABLE.name})
