"""Import and export through the command line, and what a sync costs the daemon.

python -m benchmarks.tables
"""

import asyncio
import csv
import gc
import multiprocessing
import random
import resource
import subprocess
import tempfile
import time
from datetime import date, timedelta
from pathlib import Path

from benchmarks.program import RELEVE
from bot.rotation import actions as do
from bot.sync.loop import Sync
from bot.tables.airtable import Base
from tests.desk import SETTINGS_FILE, Desk
from tests.servers.airtable import Airtable

STATUSES = ["Nouveau", "Activé", "Activé", "En attente", "Escalade"]
HEADER = ["Partenaire", "Email contact", "Date expiration", "Statut", "Hôte", "Notes échange"]


def partners(count):
    chance = random.Random(count)
    for number in range(count):
        expires = date(2027, 1, 1) + timedelta(days=chance.randrange(500))
        contacts = f"Flux <flux@p{number}.example>; ops@p{number}.example"
        host, status = f"sftp.p{number}.example", chance.choice(STATUSES)
        yield [f"Société {number}", contacts, expires, status, host, "Réponse reçue, à suivre."]


def command(folder, *arguments):
    """Seconds on the clock, and of CPU."""
    before, began = resource.getrusage(resource.RUSAGE_CHILDREN), time.perf_counter()
    settings = folder / "releve.toml"
    line = [*RELEVE, "--config", settings, *arguments]
    subprocess.run(line, check=True, stdout=subprocess.DEVNULL)
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.perf_counter() - began, sum(after[:2]) - sum(before[:2])


def files(root, count):
    folders = [root / f"{count}-{kind}" for kind in ("csv", "xlsx")]
    for folder in folders:
        folder.mkdir()
        (folder / "releve.toml").write_text(SETTINGS_FILE)
    first, second = folders
    with (first / "in.csv").open("w", encoding="cp1252", newline="") as file:
        rows = ([*row[:2], f"{row[2]:%d/%m/%Y}", *row[3:]] for row in partners(count))
        csv.writer(file, delimiter=";").writerows([HEADER, *rows])
    for name, *arguments in (
        ("import CSV, new installation", first, "import", first / "in.csv"),
        ("import the same CSV again", first, "import", first / "in.csv"),
        ("export CSV", first, "export", first / "out.csv"),
        ("export xlsx", first, "export", first / "out.xlsx"),
        ("import xlsx, new installation", second, "import", first / "out.xlsx"),
    ):
        print("| {} | {} | {:.2f} | {:.2f} | |".format(name, count, *command(*arguments)))


def serve(count, pipe):
    """In its own process, so that its work is not counted."""
    with Airtable(rate_limited=False) as airtable:
        table = airtable.original(**{HEADER[1]: "email", "Relève follow-up": "singleLineText"})
        for name, contacts, expires, status, _, notes in partners(count):
            cells = [name, contacts, expires.isoformat(), status, None, notes]
            table.add({h: cell for h, cell in zip(HEADER, cells, strict=True) if cell})
        pipe.send(airtable.settings)
        pipe.recv()


async def timed(name, count, work):
    began, cpu, stall = time.perf_counter(), time.process_time(), 0
    task = asyncio.create_task(work)
    while not task.done():
        asleep = time.perf_counter()
        await asyncio.sleep(0.005)
        stall = max(stall, time.perf_counter() - asleep - 0.005)
    await task
    spent = f"{time.perf_counter() - began:.2f} | {time.process_time() - cpu:.2f}"
    print(f"| {name} | {count} | {spent} | {stall * 1000:.0f} |")


async def syncs(folder, count, section):
    """Unpaced: Airtable's limit adds a quarter of a second to each call."""
    desk = Desk(folder, airtable=section)
    sync = Sync(desk.store, Base(desk.settings, per_second=10_000))

    gc.collect()
    gc.freeze()  # As the daemon does once it has started.

    async def fill():
        for _ in range(-(-count // 100)):
            await sync.tick()

    await timed("first sync, every row written", count, fill())
    desk.clock.now += sync.interval
    await timed("poll, nothing changed", count, sync.tick())
    desk.act(do.Note(1, "Rang them."))
    await timed("push one change", count, sync.tick())
    await sync.close()
    desk.close()


def main():
    print("| Task | Rows | Seconds | CPU seconds | Longest loop stall, ms |")
    print("| --- | ---: | ---: | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        for count in (500, 5000):
            files(Path(folder), count)
        for count in (65, 5000):
            ours, theirs = multiprocessing.Pipe()
            server = multiprocessing.Process(target=serve, args=(count, theirs), daemon=True)
            server.start()
            asyncio.run(syncs(Path(folder) / f"sync{count}", count, ours.recv()))
            ours.send("stop")
            server.join()


if __name__ == "__main__":
    main()
