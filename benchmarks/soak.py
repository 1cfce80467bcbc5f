"""Memory and file handles over a long run of commands, buttons, chat, mail and web requests."""

import argparse
import asyncio
import contextlib
import itertools
from pathlib import Path

from benchmarks.figures import memory
from benchmarks.running import OPERATOR, running
from bot.store import connections, inbox
from bot.store.database import Store

ROUND = 10  # Events: two commands, a button, a chat message, three mails and three requests.
MAILS = (
    "From: sftp@p{row}.example\r\nSubject: About the key",
    "From: news@list.example\r\nList-Id: <news.list.example>\r\nSubject: News",
    "From: sftp@p{row}.example\r\nAuto-Submitted: auto-replied\r\nSubject: Out of office",
)


async def one_round(world, number, partner):
    telegram = world.telegram

    async def ask(text, expect):
        telegram.say(OPERATOR, text)
        return await telegram.next_message(OPERATOR, expect, seconds=60)

    for kind, head in enumerate(MAILS):
        name = f"Message-ID: <{number}.{kind}@mail.example>"
        world.imap.deliver(
            f"{head.format(row=number % 60)}\r\n{name}\r\n\r\nMail {number}.\r\n".encode()
        )
    await ask(f'/note "{partner}" round {number}', f"round {number}")
    telegram.press(OPERATOR, await ask(f"/status {partner}", "Contacts:"), "History")
    await telegram.next_message(OPERATOR, "History")
    await ask(f"Is {partner} done?", "expires on")
    for path in "/healthz", "/healthz", "/metrics":
        async with world.web.get(path) as response:
            await response.read()
    for seen in telegram.screens, telegram.unread, world.claude.requests:
        seen.clear()


async def soak(events):
    async with running(65) as world:
        await world.telegram.next_message(OPERATOR, "Briefing", seconds=60)
        pid, numbers = world.daemon.pid, itertools.count()
        print("| Events | Mails handled | Memory | File handles |\n| --- | --- | --- | --- |")
        with contextlib.closing(Store(world.installation.settings)) as store:
            names = store.read(lambda work: connections.all_names(work.tx))
            partners = itertools.cycle(names.values())
            for fifth in range(1, 6):
                for _ in range(events // 5 // ROUND):
                    await one_round(world, next(numbers), next(partners))
                await asyncio.sleep(3)
                handled = sum(store.read(lambda work: inbox.count_by_rule(work.tx)).values())
                files = len(list(Path(f"/proc/{pid}/fd").iterdir()))
                counts = f"| {events // 5 * fifth:,} | {handled:,} |"
                print(counts, f"{memory(pid)} | {files} |", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--events", type=int, default=100_000)
    asyncio.run(soak(parser.parse_args().events))
