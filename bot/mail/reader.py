"""Reading mail without stalling the daemon: a large one is read by a process of its own.

A thread would not do, since one regular expression over 25 MB keeps the GIL for as long as it runs.
"""

import asyncio
import os
import pickle
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE

from bot.faults import Refusal, Unavailable
from bot.mail.incoming import Incoming, PastLimits, read

LARGE = 2**18
TIMEOUT = 120
_ZIP = b"\nUEsDB"  # How an archive begins in base64. A small one may unpack to far more.
Outcome = Incoming | Refusal


async def read_all(raws: Sequence[bytes]) -> list[Outcome]:
    """A `Refusal` says why that mail could not be searched for private keys."""
    small = await asyncio.to_thread(lambda: [None if _heavy(raw) else _read(raw) for raw in raws])
    return [outcome or await _read_apart(raw) for raw, outcome in zip(raws, small, strict=True)]


def _heavy(raw: bytes) -> bool:
    return len(raw) > LARGE or _ZIP in raw


def _read(raw: bytes) -> Outcome:
    try:
        return read(raw)
    except PastLimits as refusal:
        return refusal
    except Exception as error:  # Its message may quote the mail.
        return Refusal("intake.reading_crashed", error=type(error).__name__)


async def _read_apart(raw: bytes) -> Outcome:
    environment = {"PYTHONPATH": os.pathsep.join(sys.path)}  # Our modules, and none of our secrets.
    process = await asyncio.create_subprocess_exec(
        sys.executable, "-Pm", __name__, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment
    )
    try:
        async with asyncio.timeout(TIMEOUT):
            answer, _ = await process.communicate(raw)
    except TimeoutError:
        return Refusal("intake.reading_too_slow", seconds=TIMEOUT)
    finally:
        with suppress(ProcessLookupError):
            process.kill()
    if process.returncode in (-signal.SIGTERM, -signal.SIGINT):  # The service is being stopped.
        raise Unavailable("the reading of a large mail was interrupted")
    if process.returncode:
        return Refusal("intake.reading_crashed", error=f"exit {process.returncode}")
    outcome: Outcome = pickle.loads(answer)
    return outcome


if __name__ == "__main__":
    pickle.dump(_read(sys.stdin.buffer.read()), sys.stdout.buffer)
