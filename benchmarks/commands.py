"""Each command as typed, on installations with five years of history: wall time and peak memory."""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time
from itertools import takewhile

from benchmarks.figures import print_by_size
from benchmarks.program import RELEVE

COMMANDS = [
    "--help",
    "status Acme",
    "status",
    "status --json",
    "plan",
    "history Acme",
    "proposals",
    "runs",
    "note Acme called",
    "add New{n} --expires +300 --contact sftp@new.example",
    "set New{n} --language fr",
    "rotate New{n}",
    "hold New{n}",
    "resume New{n}",
    "cancel New{n} +30",
    "scan",
    "export {n}.xlsx",
    "import 0.xlsx",
    "calendar --output {n}.ics",
    "evidence Acme --output {n}.zip",
    "report --output {n}.html",
    "audit verify",
    "backup {n}.backup",
    "restore {n}.backup",
]


def timed(folder, command):
    began = time.perf_counter()
    process = subprocess.Popen(
        [*RELEVE, *command.split()], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE
    )
    with process.stderr:
        complaint = process.stderr.read().decode()  # First, or a full pipe would block it.
    _, status, usage = os.wait4(process.pid, 0)
    if status:
        sys.exit(f"releve {command} failed: {complaint}")
    return time.perf_counter() - began, usage.ru_maxrss / 1024


def column(size, runs):
    with tempfile.TemporaryDirectory() as name:
        # In a child, since a command inherits its parent's peak memory.
        subprocess.run([sys.executable, "-m", "benchmarks.history", name, str(size)], check=True)
        for command in COMMANDS:
            seconds, memory = zip(
                *(timed(name, command.format(n=n)) for n in range(runs)), strict=True
            )
            shown = " ".join(takewhile(lambda word: word.strip("-").isalpha(), command.split()))
            yield f"`{shown}`", f"{statistics.median(seconds):.2f} s, {max(memory):.0f} MiB"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--sizes", type=int, nargs="+", default=[65, 500, 5000])
    parser.add_argument("--runs", type=int, default=3)
    options = parser.parse_args()
    print_by_size("`releve`", options.sizes, lambda size: dict(column(size, options.runs)))


if __name__ == "__main__":
    main()
