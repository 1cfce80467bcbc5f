"""The daemon at rest, at its heaviest work, and through its web server."""

import argparse
import asyncio
import contextlib
import gc
import random
import statistics
import time
from pathlib import Path

from benchmarks.figures import cpu_seconds, memory, print_by_size
from benchmarks.running import OPERATOR, command, running
from tests.mailbox.office import letter

IDLE_SECONDS = 60


async def get(world, path):
    began = time.perf_counter()
    async with world.web.get(path) as response:
        await response.read()
    return (time.perf_counter() - began) * 1000


async def longest_stall(world, work):
    """The slowest answer to a request that touches nothing but the event loop."""
    task, times = asyncio.ensure_future(work), []
    gc.disable()  # Our own pauses would be counted as the daemon's.
    while not task.done():
        times.append(await get(world, "/nothing"))
        await asyncio.sleep(0.005)
    gc.enable()
    await task
    return f"{max(times):.0f} ms"


async def at_rest(pid):
    """Until the first scan and the first filling of the Airtable table are over."""
    with contextlib.suppress(TimeoutError):
        async with asyncio.timeout(400):
            spent = 1
            while spent > 0.05:
                before = cpu_seconds(pid)
                await asyncio.sleep(3)
                spent = cpu_seconds(pid) - before


async def reminder_delay(world, number):
    await asyncio.sleep(number / 3)  # Each at another point of the daemon's one-second tick.
    await command(world.installation, "remind", f"New{number}")
    began, address = time.perf_counter(), f"sftp@new{number}.example"
    await world.mail.outgoing.wait_for(address, lambda mail: mail["In-Reply-To"])
    return time.perf_counter() - began


async def measure(size, model, note):
    async with running(size, **{"speech": {"model": model}} if model else {}) as world:
        telegram, pid = world.telegram, world.daemon.pid
        figures = {"Ready after": f"{world.ready_in:.1f} s"}
        await telegram.next_message(OPERATOR, "Briefing", seconds=60)
        await at_rest(pid)
        before, calls = cpu_seconds(pid), len(world.claude.requests)
        await asyncio.sleep(IDLE_SECONDS)
        figures["Idle, share of a core"] = f"{(cpu_seconds(pid) - before) / IDLE_SECONDS:.2%}"
        figures["Idle, model calls"] = str(len(world.claude.requests) - calls)
        figures["Idle, memory"] = memory(pid)

        async def scan():
            telegram.say(OPERATOR, "/scan")
            await telegram.next_message(OPERATOR, "Briefing", seconds=60)

        async def make_keys():
            for number in range(3):
                address = f"sftp@new{number}.example"
                telegram.say(OPERATOR, f"/add New{number} contact={address} expires=+300")
                telegram.say(OPERATOR, f"/rotate New{number}")
                await world.mail.outgoing.wait_for(address, seconds=60)

        async def sync():
            await command(world.installation, "airtable", "sync")
            calls = 0
            while calls != (calls := len(world.airtable.calls)):
                await asyncio.sleep(5)

        def large_mail():
            mail = letter("sftp@new1.example", "The capture is attached.")
            mail.add_attachment(random.randbytes(18 * 10**6), "image", "png", filename="a.png")
            world.imap.deliver(mail.as_bytes())  # Before the clock starts, since it stalls us.
            return telegram.next_message(OPERATOR, "capture", seconds=60)

        async def voice_note():
            telegram.send_voice(OPERATOR, note.read_bytes())
            await telegram.next_message(OPERATOR, "I heard", seconds=60)

        figures["Longest stall, scan and briefing"] = await longest_stall(world, scan())
        figures["Longest stall, three RSA 4096 keys"] = await longest_stall(world, make_keys())
        figures["Longest stall, a sync"] = await longest_stall(world, sync())
        figures["Longest stall, a 25 MB mail"] = await longest_stall(world, large_mail())
        if note:
            figures["Longest stall, a voice note"] = await longest_stall(world, voice_note())
        figures["The day's first `GET /metrics`"] = f"{await get(world, '/metrics'):.0f} ms"
        for path in "/healthz", "/metrics":
            times = [await get(world, path) for _ in range(9)]
            figures[f"`GET {path}`"] = f"{statistics.median(times):.0f} ms"

        slowest = max([await reminder_delay(world, number) for number in range(3)])
        figures["From `releve remind` to its mail, worst of three"] = f"{slowest:.1f} s"
        figures["Memory, after all that"] = memory(pid)
        began = time.perf_counter()
        world.daemon.terminate()
        await world.daemon.wait()
        figures["From SIGTERM to exit"] = f"{time.perf_counter() - began:.1f} s"
        return figures


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("sizes", nargs="*", type=int, default=[65, 5000])
    parser.add_argument("--voice", nargs=2, type=Path, metavar=("MODEL_FOLDER", "NOTE"))
    given = parser.parse_args()
    model, note = (path.resolve() for path in given.voice) if given.voice else (None, None)
    print_by_size("Daemon", given.sizes, lambda size: asyncio.run(measure(size, model, note)))


if __name__ == "__main__":
    main()
