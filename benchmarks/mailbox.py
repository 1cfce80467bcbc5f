"""The real daemon on a real Dovecot: a backlog, a reply's delay, and the stall of a large mail.

python -m benchmarks.mailbox [--mails N] [--samples FOLDER_OF_EML_FILES]
"""

import argparse
import asyncio
import email.policy
import gc
import itertools
import random
import resource
import statistics
import tempfile
import time
from pathlib import Path

from bot.daemon import Daemon
from bot.demo.mail_servers import mail_servers, reply_to
from bot.rotation import actions as do
from bot.store import inbox
from bot.store.database import Store
from tests.desk import Desk
from tests.mailbox.office import letter
from tests.servers.dovecot import dovecot

PARTNERS = 65
MB = 10**6
PROSE = "Nous avons bien reçu votre demande, et la transmettons à l'équipe concernée.\n"


def resident():
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize() / 2**20


def backlog(sent, samples):
    """A tenth are replies; the rest is strangers' mail, lists, absence notices and some scans."""
    newsletter = letter("news@list.example", PROSE * 40, List_Unsubscribe="<mailto:x@list.example>")
    newsletter.add_alternative(f"<p>{PROSE}</p>" * 200, "html")
    others = [letter(text=PROSE * 10), newsletter, letter(Auto_Submitted="auto-replied")]
    others = [path.read_bytes() for path in samples] or [mail.as_bytes() for mail in others]
    scan = letter(text=PROSE)
    scan.add_attachment(random.Random(1).randbytes(300_000), "application", "pdf", filename="a.pdf")
    others = others * 20 + [scan.as_bytes()]
    replies = itertools.cycle([reply_to(mail, PROSE).as_bytes() for mail in sent])
    for number, other in enumerate(itertools.cycle(others)):
        raw = next(replies) if number % 10 == 0 else other
        yield b"Message-ID: <%d@backlog.example>\n%s" % (number, raw)


async def handled(store, count, every=0.005):
    """Waits for that many mails, and returns how many there are."""
    while True:
        by_rule = await store.look(lambda work: inbox.count_by_rule(work.tx))
        if (done := sum(n for rule, n in by_rule.items() if rule)) >= count:
            return done
        await asyncio.sleep(every)


async def longest_waits(store, work):
    """What a chat message would wait at worst while `work` runs: for the loop, for the store."""
    task, loop, commit = asyncio.ensure_future(work), 0, 0
    while not task.done():
        began = time.perf_counter()
        await asyncio.sleep(0.01)
        woken = time.perf_counter()
        await store.run(lambda work: None)
        loop, commit = max(loop, woken - began - 0.01), max(commit, time.perf_counter() - woken)
    await task
    return f"longest wait {loop * 1000:.0f} ms for the loop, {commit * 1000:.0f} ms for the store"


async def time_replies(store, server, sent):
    delays = []
    for number, mail in enumerate(sent[:10], 1):
        await asyncio.sleep(0.1)
        began = time.perf_counter()
        server.deliver(reply_to(mail, "Done."))
        await handled(store, number)
        delays.append(time.perf_counter() - began)
    median, worst = statistics.median(delays), max(delays)
    yield "Reply, from delivery to its journal entry", f"median {median:.2f} s, worst {worst:.2f} s"


async def time_backlog(store, count):
    already, memory = await handled(store, 0), []

    async def drain():
        for share in 0.2, 0.6, 1:
            await handled(store, already + count * share, every=0.25)
            memory.append(f"{resident():.0f} MiB at {count * share:,.0f}")

    began, cpu = time.perf_counter(), time.process_time()
    waits = await longest_waits(store, drain())
    rate, each = count / (time.perf_counter() - began), (time.process_time() - cpu) / count
    yield (
        f"Backlog of {count:,} mails",
        f"{rate:.0f} a second, {each * 1000:.1f} ms of the daemon's CPU each",
    )
    yield "The daemon's memory, without its reader process", ", ".join(memory)
    yield "Chat during the backlog", waits


async def time_large_mails(store, server, sent):
    attached = reply_to(sent[20], "The capture is attached.")
    attached.add_attachment(random.Random(1).randbytes(18 * MB), "image", "png", filename="a.png")
    text = reply_to(sent[21], "connection closed by peer\n" * (25 * MB // 27))
    for name, mail in ("attachment", attached), ("text", text):
        raw, already = mail.as_bytes(policy=email.policy.SMTP), await handled(store, 0)
        server.deliver(raw)
        began = time.perf_counter()
        waits = await longest_waits(store, handled(store, already + 1, every=0.05))
        took = time.perf_counter() - began
        yield f"Mail of {len(raw) / MB:.0f} MB ({name})", f"{took:.1f} s; {waits}"


async def with_daemon(store, *measures):
    stop = asyncio.Event()
    running = asyncio.create_task(Daemon(store).run(stop))
    gc.freeze()  # As `releve run` does.
    for measure in measures:
        async for what, result in measure:
            print(f"| {what} | {result} |", flush=True)
    stop.set()
    await running


async def main(count, samples):
    with tempfile.TemporaryDirectory() as folder, dovecot() as server:
        async with mail_servers() as servers:
            mail = servers.settings | {"imap": server.imap}
            sections = {"telegram": None, "policy": {"bulk_limit": PARTNERS}}
            desk = Desk(Path(folder), mail=mail, network=server.network, **sections)
            for number in range(PARTNERS):
                desk.add(f"Partner{number}")
            await desk.do(do.Scan())
            desk.close()
            sent, store = desk.mails_to("sftp@"), Store(desk.settings, desk.clock)

            print("| Measure | Result |\n| --- | --- |")
            await with_daemon(store, time_replies(store, server, sent))
            for raw in itertools.islice(backlog(sent, samples), count):
                server.deliver(raw)
            await with_daemon(
                store, time_backlog(store, count), time_large_mails(store, server, sent)
            )
            store.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--mails", type=int, default=10_000)
    parser.add_argument("--samples", type=Path)
    given = parser.parse_args()
    asyncio.run(main(given.mails, sorted(given.samples.rglob("*.eml")) if given.samples else []))
