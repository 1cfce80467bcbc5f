"""What Telegram costs the real `releve run` process, with instant stand-ins (Linux only).

CPU is the daemon's own, all threads. Each message names another partner, and is
waited for before the next, except in the run from 30 chats.
"""

import argparse
import asyncio
import contextlib
import random
import tempfile
import time
from datetime import timedelta
from pathlib import Path

from benchmarks.figures import cpu_seconds, memory, print_by_size
from benchmarks.program import RELEVE
from bot.demo.claude import ClaudeStandIn
from bot.demo.mail_servers import mail_servers
from bot.demo.telegram import TelegramStandIn
from bot.keys.private import generate
from bot.rotation.model import Algorithm, Basis, Connection, Rotation
from bot.store import connections, journal, keyring, marks, rotations
from bot.store.database import Store
from tests.daemon import Installation

WARM_UP = 3
CHATS = range(101, 131)
KINDS = ("Banque", "Société", "Caisse", "Assurances", "Crédit", "Mutuelle", "Groupe", "Fonds")
SYLLABLES = [consonant + vowel for consonant in "bcdlmnprstvz" for vowel in "aéiou"]


def fill(work, size, chance):
    """Expiries spread over the year, five past rotations each, and a sixth of them under way."""
    words = set()
    while len(words) < size:
        words.add("".join(chance.choices(SYLLABLES, k=4)).title())
    rows = connections.add_all(
        work.tx,
        [
            Connection(
                partner=f"{chance.choice(KINDS)} {word}",
                expires_on=work.today + timedelta(days=chance.randrange(5, 365)),
                contacts=(f"sftp@partner{number}.example",),
            )
            for number, word in enumerate(sorted(words))
        ],
    )

    def rotation(row, years_ago):
        at = work.now - timedelta(days=365 * years_ago)
        over = dict.fromkeys(("confirmed_at", "activated_at", "retired_at", "closed_at"), at)
        known = {"confirmation": Basis.VOUCHED, "activation": Basis.VOUCHED}
        return Rotation(
            connection_id=row.id,
            reference=rotations.new_reference(),
            opened_at=at,
            emailed_at=at,
            emailed_to=row.contacts,
            chased_from=at.date(),
            deadline=row.expires_on,
            old_expires_on=row.expires_on,
            **(over | known if years_ago else {}),
        )

    for years_ago in range(5, 0, -1):
        past = rotations.add_all(work.tx, [rotation(row, years_ago) for row in rows])
        work.record_all(
            [journal.Event("note", r.connection_id, r.id, {"text": "Called."}) for r in past] * 4
        )
    soon = [row for row in rows if row.expires_on <= work.today + timedelta(days=60)]
    for current in rotations.add_all(work.tx, [rotation(row, 0) for row in soon]):
        key, origin = generate(Algorithm.ED25519), keyring.Origin.GENERATED
        keyring.add(work.tx, work.vault, key, origin, current.connection_id, work.now)
        rotations.change(work.tx, current, new_key=key.public.fingerprint)
    marks.put(work.tx, "last_scan", work.today.isoformat())
    return [row.name for row in rows]


@contextlib.asynccontextmanager
async def installation(size, chance):
    async with contextlib.AsyncExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        telegram = await stack.enter_async_context(TelegramStandIn(CHATS))
        claude = await stack.enter_async_context(ClaudeStandIn())
        mail = await stack.enter_async_context(mail_servers())
        roles = ["operator", "approver"]
        sections = {
            "people": [{"name": f"Operator {n}", "telegram_id": n, "roles": roles} for n in CHATS],
            "mail": mail.settings,
            "telegram": {"token": telegram.token, "api_url": telegram.url, "pacing": False},
            "claude": claude.settings | {"daily_budget": 1000},
        }
        here = Installation(folder, **sections)
        with contextlib.closing(Store(here.settings)) as store:
            names = store.write(fill, size, chance)
        daemon = await stack.enter_async_context(here.running(RELEVE))
        await telegram.until(lambda: len(telegram.menus) == len(CHATS), 120)
        yield telegram, claude, daemon.pid, names


async def measure(size, count, seed):
    chance = random.Random(seed)
    async with installation(size, chance) as (telegram, claude, pid, names):

        async def ask(text, chat=CHATS[0], *, expect="{}"):
            name = chance.choice(names)
            telegram.say(chat, text.format(name))
            return await telegram.next_message(chat, expect.format(name), seconds=30)

        async def press(sent, label, expect):
            telegram.press(sent.chat, sent, label)
            await telegram.next_message(sent.chat, expect)

        async def each(once, times=count, warm_up=WARM_UP):
            for _ in range(warm_up):
                await once()
            before = cpu_seconds(pid)
            for _ in range(times):
                await once()
            return f"{(cpu_seconds(pid) - before) / times * 1000:.1f} ms"

        async def status():
            await ask("/status", expect="")

        async def change_then_status():
            await ask("/note {} rappeler lundi")
            await status()

        async def chat(number=CHATS[0]):
            await ask("Pourquoi {} est en retard ?", number, expect="")

        async def keep_chatting(number):
            for _ in range(count // 10):
                await chat(number)

        figures = {"Memory, idle": memory(pid)}
        figures["CPU, `/status NAME`"] = await each(lambda: ask("/status {}"))
        figures["CPU, `/note NAME TEXT`"] = await each(lambda: ask("/note {} rappeler lundi"))
        figures["CPU, `/list`"] = await each(lambda: ask("/list", expect=""), count // 2)
        figures["CPU, the day's first `/status`"] = await each(status, 1, warm_up=0)
        figures["CPU, `/status`"] = await each(status)
        figures["CPU, a note and then `/status`"] = await each(change_then_status, count // 2)
        shown = [await ask("/status {}") for _ in range(count + WARM_UP)]
        figures["CPU, a button that shows (History)"] = await each(
            lambda: press(shown.pop(), "Historique", "Historique")
        )
        # "Banque" alone is ambiguous, so each answer offers the note as buttons.
        unsure = "/note Banque rappeler"
        shown = [await ask(unsure, expect="Quelle") for _ in range(count + WARM_UP)]
        figures["CPU, a button that acts (a note)"] = await each(
            lambda: press(shown.pop(), "Banque", "rappeler")
        )
        calls = len(claude.requests)
        figures["CPU, a chat message with two model calls"] = await each(chat)
        assert len(claude.requests) - calls == 2 * (count + WARM_UP), "not two calls a message"

        sent, before, began = len(CHATS) * (count // 10), cpu_seconds(pid), time.perf_counter()
        await asyncio.gather(*map(keep_chatting, CHATS))
        figures["Chat messages a second, from 30 chats"] = (
            f"{sent / (time.perf_counter() - began):.0f}"
        )
        figures["CPU for each of those"] = f"{(cpu_seconds(pid) - before) / sent * 1000:.1f} ms"
        figures["Memory, after all that"] = memory(pid)
        return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[65, 5000], help="connections")
    parser.add_argument("--count", type=int, default=100, help="messages for each figure")
    parser.add_argument("--seed", type=int, default=0)
    given = parser.parse_args()
    print_by_size(
        "Telegram", given.sizes, lambda n: asyncio.run(measure(n, given.count, given.seed))
    )


if __name__ == "__main__":
    main()
