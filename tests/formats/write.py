"""At each release with a new format: `python -m tests.formats.write`, and commit the folder."""

import asyncio
import lzma
import shutil
import tempfile
from datetime import timedelta
from pathlib import Path

from bot.agents.perform import perform
from bot.demo.claude import ClaudeStandIn
from bot.demo.story import Story
from bot.demo.world import APPROVER, local_world
from bot.rotation import actions as do
from bot.rotation.model import Language
from bot.rotation.people import Channel
from bot.store.engine import database_file
from bot.store.upgrade import known_revisions
from tests.servers.airtable import Airtable


async def write(folder):
    """The demo's ten days, then some work left queued, as a stopped daemon leaves it."""
    with Airtable(rate_limited=False) as airtable:
        airtable.original(**{"Email contact": "email"})
        async with (
            ClaudeStandIn() as claude,
            local_world(
                folder, Language.FR, claude=claude.settings, airtable=airtable.settings
            ) as world,
        ):
            story = Story(world, lambda line, heading: None)
            world.telegram.say(APPROVER, "C'est bon pour Acme ?")
            await story.play()
            delta, settings = world.case("Delta").connection.id, world.store.settings
            person = settings.people[0]
            later = do.Later(world.store.now() + timedelta(days=1), do.Remind(delta))
            for action in later, do.Remind(delta), do.RotateAll():
                world.store.write(perform, action, person.acting(Channel.CLI))
    kept = Path(__file__).with_name(known_revisions()[-1])
    kept.mkdir(exist_ok=True)
    (kept / "releve.db.xz").write_bytes(lzma.compress(database_file(settings).read_bytes()))
    shutil.copyfile(settings.data_dir / "master.key", kept / "master.key")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        asyncio.run(write(Path(name)))
