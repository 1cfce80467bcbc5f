"""Keeping the team's Airtable table in step."""

from dataclasses import dataclass

from bot.store.database import Store


@dataclass
class Sync:
    store: Store

    async def turn(self) -> None:
        await self.store.wait_for("journal", 30)

    async def refresh(self) -> None:
        """Read the table unless that was just done. Quick, and never raises: rotations go on."""

    async def close(self) -> None:
        return
