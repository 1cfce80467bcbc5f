"""The real `releve run`, in a process of its own."""

import asyncio
import contextlib
import json
import os
import sys
from pathlib import Path

from bot.config_file import load

ROOT = Path(__file__).parent.parent


def toml(value):
    if isinstance(value, dict):
        return "{" + ", ".join(f"{key} = {toml(item)}" for key, item in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(toml, value)) + "]"
    return json.dumps(value, default=str)


class Installation:
    def __init__(self, folder, **sections):
        self.folder = folder
        self.log = folder / "daemon.log"
        self.environment = os.environ | {"PYTHONPATH": str(ROOT)}
        text = "".join(f"{key} = {toml(value)}\n" for key, value in sections.items())
        (folder / "releve.toml").write_text(text)
        self.settings = load(folder / "releve.toml")

    @contextlib.asynccontextmanager
    async def running(self, releve=(sys.executable, "-m", "bot")):
        with self.log.open("w") as log:
            daemon = await asyncio.create_subprocess_exec(
                *releve, "run", cwd=self.folder, env=self.environment, stderr=log
            )
        try:
            while '"ready"' not in self.log.read_text():
                assert daemon.returncode is None, self.log.read_text()
                await asyncio.sleep(0.05)
            yield daemon
        finally:
            if daemon.returncode is None:
                daemon.kill()
                await daemon.wait()
