"""Making keys, off the event loop."""

import asyncio

from bot.agents.technical import custody
from bot.delivery.lane import Job
from bot.keys.private import generate
from bot.rotation.effects import MakeKey


async def make_key(job: Job) -> None:
    effect = job.owed.effect
    assert isinstance(effect, MakeKey)
    case = await job.store.look(lambda work: work.case_of(effect.rotation))
    if case:
        pair = await asyncio.to_thread(generate, case.connection.algorithm)
        await job.finish(lambda work: custody.key_made(work, effect, pair))
