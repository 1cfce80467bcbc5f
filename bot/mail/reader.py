"""Reading mail without stalling the daemon: a large one is read by another process.

A thread would not do, since one regular expression over 25 MB keeps the GIL for as long as it runs.
"""

import asyncio
import os
import pickle
import signal
import sys
from collections.abc import Sequence
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen

from bot.faults import Refusal, Unavailable
from bot.mail.incoming import Incoming, read
from bot.mail.limits import PastLimits

LARGE = 2**18
TIMEOUT = 120
_LINGER = 10  # Seconds for which the process waits for another, so that a backlog starts it once.
_ZIP = b"\nUEsDB"  # How an archive begins in base64. A small one may unpack to far more.
Outcome = Incoming | Refusal


class Reader:
    def __init__(self) -> None:
        self._process: Popen[bytes] | None = None
        self._dismissal: asyncio.TimerHandle | None = None
        self._one_at_a_time = asyncio.Lock()

    async def read_all(self, raws: Sequence[bytes]) -> list[Outcome]:
        """A `Refusal` says why that mail could not be searched for private keys."""
        small = await asyncio.to_thread(lambda: [None if _heavy(r) else _read(r) for r in raws])
        return [one or await self._read_apart(raw) for raw, one in zip(raws, small, strict=True)]

    async def close(self) -> None:
        self._dismiss()

    async def _read_apart(self, raw: bytes) -> Outcome:
        async with self._one_at_a_time:
            if self._dismissal:
                self._dismissal.cancel()
            if self._process and self._process.poll() is not None:
                self._dismiss()
            self._process = self._process or _start()
            try:
                async with asyncio.timeout(TIMEOUT):
                    return await asyncio.to_thread(_ask, self._process, raw)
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
            with suppress(BrokenPipeError), self._process:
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


def _start() -> Popen[bytes]:
    environment = {"PYTHONPATH": os.pathsep.join(sys.path)}  # Our modules, and none of our secrets.
    command = [sys.executable, "-Pm", __name__]
    return Popen(command, stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=environment)


def _ask(process: Popen[bytes], raw: bytes) -> Outcome:
    """Blocking, since asyncio's streams would copy the mail several times on the event loop."""
    assert process.stdin and process.stdout
    with suppress(BrokenPipeError, EOFError, pickle.UnpicklingError):
        pickle.dump(raw, process.stdin)
        process.stdin.flush()
        outcome: Outcome = pickle.load(process.stdout)
        return outcome
    if process.wait() in (-signal.SIGTERM, -signal.SIGINT):  # The service is being stopped.
        raise Unavailable("the reading of a large mail was interrupted")
    return Refusal("intake.reading_crashed", error=f"exit {process.returncode}")


def _serve() -> None:
    with suppress(EOFError):
        while True:
            pickle.dump(_read(pickle.load(sys.stdin.buffer)), sys.stdout.buffer)
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
