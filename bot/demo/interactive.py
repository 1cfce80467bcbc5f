"""A newcomer as the operator: the terminal is their phone."""

import asyncio
import contextlib
import sys
import threading
from collections.abc import Callable

from bot.demo.partners import Partner, load_partners
from bot.demo.phones import Sent
from bot.demo.world import APPROVER, OPERATOR, PATIENCE, World
from bot.store import updates


class Terminal:
    def __init__(self, world: World, show: Callable[[str], None]) -> None:
        self.world = world
        self._show = show
        self._partners = load_partners(world)
        self._buttons: list[tuple[Sent, str]] = []

    async def play(self) -> None:
        telegram = self.world.telegram
        async with self.world.running():
            await self.settle()
            while (line := await _read_line()) and line.strip() != "quit":
                line = line.strip()
                if line.isdecimal() and 0 < int(line) <= len(self._buttons):
                    card, label = self._buttons[int(line) - 1]
                    telegram.press(card.chat, card, label)
                elif line == "+":
                    await self.next_day()
                elif line:
                    telegram.say(OPERATOR, line)
                await self.settle()

    async def next_day(self) -> None:
        """Each morning, one more partner installs the key and says so."""
        await self.world.next_day()
        if partner := next(filter(self._has_work_to_do, self._partners), None):
            partner.install()
            await partner.reply("The key is installed.")
            await self.world.until(lambda: not self._has_work_to_do(partner))
            await self.world.until(lambda: self.world.case(partner.name).status != "waiting")

    def _has_work_to_do(self, partner: Partner) -> bool:
        rotation = self.world.case(partner.name).open
        return bool(
            rotation and rotation.emailed_at and not (partner.inbound or rotation.replied_at)
        )

    async def settle(self) -> None:
        world = self.world
        await world.telegram.until(lambda: not world.telegram.unconfirmed, PATIENCE)
        while world.store.read(lambda work: updates.unfinished(work.tx)):
            await asyncio.sleep(0.05)
        await world.quiet()
        for chat in OPERATOR, APPROVER:
            for message in world.telegram.unread.pop(chat, []):
                # The approver's phone shows for its cards alone, so that one person can go on.
                if chat == OPERATOR or world.texts("button.approve") in message.labels:
                    self._show(self._screen(message))

    def _screen(self, message: Sent) -> str:
        first = len(self._buttons) + 1
        self._buttons += [(message, label) for label in message.labels]
        buttons = "  ".join(f"[{n}] {label}" for n, label in enumerate(message.labels, first))
        whose = self.world.texts("demo.approvers_phone") if message.chat == APPROVER else ""
        lines = "\n".join(filter(None, (whose, message.text, buttons))).splitlines()
        return "".join(f"│ {line}\n" for line in lines)


async def _read_line() -> str:
    """On a thread that Ctrl-C does not wait for."""
    loop = asyncio.get_running_loop()
    line: asyncio.Future[str] = loop.create_future()

    def read() -> None:
        text = sys.stdin.readline()
        with contextlib.suppress(RuntimeError):
            loop.call_soon_threadsafe(line.set_result, text)

    print("> ", end="", flush=True)
    threading.Thread(target=read, daemon=True).start()
    return await line
