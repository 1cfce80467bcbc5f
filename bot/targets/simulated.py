"""A rehearsal: it touches nothing, and is journaled as simulated."""

from bot.keys.public import PublicKey
from bot.rotation.model import Connection, Operation
from bot.targets.contract import Change


class Simulated:
    async def install(self, change: Change) -> None:
        return

    rollback = retire = install

    async def in_effect(self, operation: Operation, change: Change) -> bool | None:
        return True

    async def installed(self, connection: Connection) -> list[PublicKey] | None:
        return None

    async def used(self, change: Change) -> bool | None:
        return None

    async def check(self, connection: Connection) -> None:
        return
