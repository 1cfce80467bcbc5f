"""CPU that the orchestrator spends on one message, against an instant stand-in.

The stand-in runs in another process, so its CPU is not counted. Nor is Telegram's.
"""

import asyncio
import multiprocessing
import tempfile
import time
from datetime import date
from pathlib import Path

from bot.agents.orchestrator.main import Orchestrator
from bot.claude.client import Claude
from bot.demo.claude import ClaudeStandIn
from bot.rotation.model import Connection
from bot.store import connections
from tests.desk import Desk

ROUNDS = 100
SYLLABLES = ["bar", "cel", "dor", "fin", "gal", "hex", "lum", "mon", "nor", "pol", "ras", "tek"]


def serve(pipe):
    async def forever():
        async with ClaudeStandIn() as claude:
            pipe.send(claude.settings)
            await asyncio.Event().wait()

    asyncio.run(forever())


def fill(work, count):
    names = ("".join(SYLLABLES[n // 12**place % 12] for place in range(4)) for n in range(count))
    rows = [Connection(partner=f"{name.title()} SA", expires_on=date(2027, 9, 1)) for name in names]
    connections.add_all(work.tx, rows)


async def cpu(job):
    for number in range(10):  # Fills the caches and the chat's memory.
        await job(-1 - number)
    began = time.process_time()
    for number in range(ROUNDS):
        await job(number)
    return (time.process_time() - began) * 1000 / ROUNDS


async def measure(folder, section, size):
    desk = Desk(folder, claude=section | {"daily_budget": 1000})
    acme = await desk.emailed("Acme Corp")
    desk.store.write(fill, size - 1)
    orchestrator, bare = Orchestrator(desk.store), Claude(desk.settings)
    person = desk.settings.people[0]

    def chat(text, expected):
        async def job(number):
            answer = await orchestrator.chat(person, 1, text, key=f"{text}:{number}")
            assert expected in answer.text, answer.text

        return job

    async def reply(_):
        assert await orchestrator.read_reply(acme, "Bonjour,\nLa clé est installée.\nCordialement")

    async def two_bare_calls(_):
        given = '{"message": "", "named_in": "message", "connections": [], "language": "en"}'
        for _ in range(2):
            await bare.ask(
                "claude-haiku-5-5", "Hi", [{"role": "user", "content": given}], 9, {"tools": []}
            )

    jobs = {
        "Two calls through the client alone": two_bare_calls,
        "Simple message, one call": chat("C'est bon pour Acme Corp ?", "expires on"),
        "Complex message, two calls": chat("Pourquoi Acme Corp est en retard ?", "expires on"),
        "Message with a tool, three calls": chat("Relance Acme Corp", "From the journal"),
        "A partner's reply, one call": reply,
    }
    found = {name: await cpu(job) for name, job in jobs.items()}
    await orchestrator.close()
    await bare.close()
    desk.close()
    return found


def main():
    ours, theirs = multiprocessing.Pipe()
    server = multiprocessing.Process(target=serve, args=(theirs,), daemon=True)
    server.start()
    section = ours.recv()
    with tempfile.TemporaryDirectory() as folder:
        small, large = (asyncio.run(measure(Path(folder, str(n)), section, n)) for n in (65, 5000))
    server.terminate()
    print("| CPU, in ms | 65 connections | 5,000 connections |\n| --- | ---: | ---: |")
    for name in small:
        print(f"| {name} | {small[name]:.1f} | {large[name]:.1f} |")


if __name__ == "__main__":
    main()
