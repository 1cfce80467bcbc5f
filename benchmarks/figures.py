"""Reading a process's figures (Linux only), and printing them."""

import os
import time
from pathlib import Path


def cpu_seconds(pid):
    """Of all its threads, and finer than /proc's ticks."""
    return time.clock_gettime((~pid << 3) | 2)  # As clock_getcpuclockid(3) makes it.


def memory(pid):
    pages = int(Path(f"/proc/{pid}/statm").read_text().split()[1])
    return f"{pages * os.sysconf('SC_PAGE_SIZE') / 2**20:.0f} MiB"


def print_by_size(title, sizes, measure):
    """`measure(size)` gives a figure for each row's name."""
    columns = [measure(size) for size in sizes]
    print(f"| {title} |", " | ".join(f"{size:,} connections" for size in sizes), "|")
    print("| --- |" + " ---: |" * len(sizes))
    for row in columns[0]:
        print(f"| {row} |", " | ".join(column[row] for column in columns), "|")
