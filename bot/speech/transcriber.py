"""Keeping the worker process: one note at a time, a short queue, a deadline, and no idle model."""

import asyncio
import json
import logging
import os
import sys
from asyncio.subprocess import PIPE, Process
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

from pydantic import TypeAdapter

from bot.config import PREFIX
from bot.faults import Refusal
from bot.speech.models import Model
from bot.speech.note import Transcript, check_size

log = logging.getLogger(__name__)
MAX_WAITING = 8
DEADLINE_SECONDS = 240
_LONGEST_ANSWER = 4 * 1024 * 1024
_TRANSCRIPT = TypeAdapter(Transcript)


@dataclass
class _Worker:
    process: Process
    loaded: bool = False

    async def transcribe(self, content: bytes, partners: Sequence[str]) -> Transcript:
        assert self.process.stdin
        await self.load()
        header = json.dumps({"size": len(content), "partners": partners})
        self.process.stdin.write(header.encode() + b"\n" + content)
        return _TRANSCRIPT.validate_python(await self._answer())

    async def load(self) -> None:
        if not self.loaded:
            await self._answer()
            self.loaded = True

    async def _answer(self) -> Any:
        assert self.process.stdout
        answer = json.loads(await self.process.stdout.readuntil())
        if "refusal" in answer:
            raise Refusal(answer["refusal"], **answer["facts"])
        return answer


class Transcriber:
    def __init__(
        self, model: Model, idle_seconds: float = 600, deadline: float = DEADLINE_SECONDS
    ) -> None:
        self._model = model
        self._idle_seconds = idle_seconds
        self._deadline = deadline
        self._worker: _Worker | None = None
        self._turn = asyncio.Lock()
        self._waiting = 0
        self._unloading: asyncio.Task[None] | None = None

    @property
    def pid(self) -> int | None:
        """The worker's, while there is one."""
        alive = self._worker and self._worker.process.returncode is None
        return self._worker.process.pid if self._worker and alive else None

    async def transcribe(
        self, fetch: Callable[[], Awaitable[bytes]], partners: Sequence[str] = ()
    ) -> Transcript:
        """The model loads while `fetch` runs. Whatever goes wrong here is a `Refusal`."""
        if self._waiting >= MAX_WAITING:
            raise Refusal("voice.busy")
        self._waiting += 1
        if self._unloading:
            self._unloading.cancel()
        try:
            if not self._turn.locked():
                async with self._turn:
                    await self._started()
            content = await fetch()
            check_size(len(content))
            async with self._turn:
                return await self._ask(content, partners)
        finally:
            self._waiting -= 1
            if not self._waiting:
                self._unloading = asyncio.create_task(self._unload_when_idle())

    async def close(self) -> None:
        if self._unloading:
            self._unloading.cancel()
        await self._stop()

    async def _ask(self, content: bytes, partners: Sequence[str]) -> Transcript:
        worker = await self._started()
        in_step = False  # Otherwise its next answer could be taken for the next note's.
        try:
            async with asyncio.timeout(self._deadline):
                transcript = await worker.transcribe(content, partners)
            in_step = True
            return transcript
        except Refusal:
            in_step = worker.loaded
            raise
        except TimeoutError:
            raise Refusal("voice.too_slow", seconds=round(self._deadline)) from None
        except asyncio.IncompleteReadError:
            log.error("speech worker died", extra={"status": await worker.process.wait()})
            raise Refusal("voice.crashed") from None
        finally:
            if not in_step:
                await self._stop()

    async def _started(self) -> _Worker:
        # One that left before its first answer was read has a reason waiting in its pipe.
        if self._worker is None or (self._worker.loaded and self.pid is None):
            await self._stop()
            self._model.require()
            # It parses files from outside, so it is handed none of our secrets.
            inherited = {k: v for k, v in os.environ.items() if not k.startswith(PREFIX)}
            process = await asyncio.create_subprocess_exec(
                *(sys.executable, "-P", "-m", "bot.speech.worker", self._model.folder),
                stdin=PIPE,
                stdout=PIPE,
                env=inherited | {"PYTHONPATH": os.pathsep.join(sys.path)},
                limit=_LONGEST_ANSWER,
                start_new_session=True,  # Ctrl-C is for its parent to handle.
            )
            self._worker = _Worker(process)
        return self._worker

    async def _stop(self) -> None:
        worker, self._worker = self._worker, None
        if worker:
            with suppress(ProcessLookupError):
                worker.process.kill()
            assert worker.process.stdin
            worker.process.stdin.close()
            await worker.process.communicate()

    async def _unload_when_idle(self) -> None:
        await asyncio.sleep(self._idle_seconds)
        await self._stop()
