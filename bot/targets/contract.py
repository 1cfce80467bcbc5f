"""What every platform must do. Each operation is safe to repeat.

An operation returns once the change is in effect. Otherwise it raises:
- `Refusal` (in our words) or `Rejected` (in the platform's): it failed, and nothing changed;
- `Unavailable`: the platform could not be reached, and nothing changed;
- `OutcomeUnknown`: it may have had its effect;
- `SideEffect`: the platform did something else than was asked, so a person must look;
- `NeedsPerson`: this platform cannot do it, so a person gets the checklist.
"""

from dataclasses import dataclass
from typing import Protocol

from bot.faults import Refusal, Rejected, Unavailable
from bot.keys.private import KeyPair
from bot.keys.public import PublicKey
from bot.rotation.model import Connection, Operation


class OutcomeUnknown(Exception):
    pass


class SideEffect(Refusal):
    pass


class NeedsPerson(Exception):
    pass


FAILURES = (Refusal, Rejected, Unavailable, OutcomeUnknown)


@dataclass(frozen=True, slots=True, kw_only=True)
class Change:
    connection: Connection
    reference: str
    new: PublicKey
    new_pair: KeyPair | None = None  # Outbound only.
    old: PublicKey | None = None  # None where Relève never saw the key in use before.
    old_pair: KeyPair | None = None
    former: tuple[PublicKey, ...] = ()  # All that `retire` removes, `old` included.


class Target(Protocol):
    async def install(self, change: Change) -> None:
        """Outbound: use the new key. Inbound: accept it beside the old one."""

    async def rollback(self, change: Change) -> None:
        """Put things back as they were before `install`."""

    async def retire(self, change: Change) -> None:
        """Remove the former keys."""

    async def in_effect(self, operation: Operation, change: Change) -> bool | None:
        """After a crash or a timeout: did that operation happen? None if there is no telling."""

    async def installed(self, connection: Connection) -> list[PublicKey] | None:
        """Inbound: the keys that this account accepts. None if there is no telling."""

    async def used(self, change: Change) -> bool | None:
        """Inbound: was the latest login with the new key? None if there is no telling."""

    async def check(self, connection: Connection) -> None:
        """For `doctor`: raise what would stop an installation, and change nothing."""
