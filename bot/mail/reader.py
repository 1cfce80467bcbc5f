"""Reading mail without stalling the daemon: a large one is read by another process.

A thread would not do, since one regular expression over 25 MB keeps the GIL for as long as it runs.
"""

import asyncio
import os
import pickle
import signal
import sys
from asyncio.subprocess import DEVNULL, PIPE, Process
from collections.abc import Sequence
from contextlib import suppress

from bot.faults import Refusal, Unavailable
from bot.mail.incoming import Incoming, read
from bot.mail.limits import PastLimits

LARGE = 2**18
TIMEOUT = 120
_LINGER = 10  # Seconds for which the process waits for another, so that a backlog starts it once.
_ZIP = b"\nUEsDB"  # How an archive begins in base64. A small one may unpack to far more.
_LENGTH = 8
Outcome = Incoming | Refusal


class Reader:
    def __init__(self) -> None:
        self._process: Process | None = None
        self._dismissal: asyncio.TimerHandle | None = None
        self._one_at_a_time = asyncio.Lock()

    async def read_all(self, raws: Sequence[bytes]) -> list[Outcome]:
        """A `Refusal` says why that mail could not be searched for private keys."""
        small = await asyncio.to_thread(lambda: [None if _heavy(r) else _read(r) for r in raws])
        return [one or await self._read_apart(raw) for raw, one in zip(raws, small, strict=True)]

    async def close(self) -> None:
        process = self._process
        self._dismiss()
        if process:
            await process.wait()

    async def _read_apart(self, raw: bytes) -> Outcome:
        async with self._one_at_a_time:
            if self._dismissal:
                self._dismissal.cancel()
            if self._process is None or self._process.returncode is not None:
                self._process = await _start()
            try:
                async with asyncio.timeout(TIMEOUT):
                    return await _ask(self._process, raw)
            except TimeoutError:
                self._dismiss()
                return Refusal("intake.reading_too_slow", seconds=TIMEOUT)
            except BaseException:  # Its answer must not be taken for the next mail's.
                self._dismiss()
                raise
            finally:
                self._dismissal = asyncio.get_running_loop().call_later(_LINGER, self._dismiss)

    def _dismiss(self) -> None:
        if self._process:
            with suppress(ProcessLookupError):
                self._process.kill()
        self._process = None


def _heavy(raw: bytes) -> bool:
    return len(raw) > LARGE or _ZIP in raw


def _read(raw: bytes) -> Outcome:
    try:
        return read(raw)
    except PastLimits as refusal:
        return refusal
    except Exception as error:  # Its message may quote the mail.
        return Refusal("intake.reading_crashed", error=type(error).__name__)


async def _start() -> Process:
    environment = {"PYTHONPATH": os.pathsep.join(sys.path)}  # Our modules, and none of our secrets.
    return await asyncio.create_subprocess_exec(
        sys.executable, "-Pm", __name__, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment
    )


async def _ask(process: Process, raw: bytes) -> Outcome:
    assert process.stdin and process.stdout
    process.stdin.write(len(raw).to_bytes(_LENGTH))
    process.stdin.write(raw)
    with suppress(asyncio.IncompleteReadError):
        length = int.from_bytes(await process.stdout.readexactly(_LENGTH))
        outcome: Outcome = pickle.loads(await process.stdout.readexactly(length))
        return outcome
    if await process.wait() in (-signal.SIGTERM, -signal.SIGINT):  # The service is being stopped.
        raise Unavailable("the reading of a large mail was interrupted")
    return Refusal("intake.reading_crashed", error=f"exit {process.returncode}")


def _serve() -> None:
    requests, answers = sys.stdin.buffer, sys.stdout.buffer
    while length := int.from_bytes(requests.read(_LENGTH)):
        answer = pickle.dumps(_read(requests.read(length)))
        answers.writelines((len(answer).to_bytes(_LENGTH), answer))
        answers.flush()


if __name__ == "__main__":
    _serve()
