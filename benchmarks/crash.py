"""Kill the daemon at seeded points, across whole rotations, and count what went wrong."""

import argparse
import asyncio
import tempfile
from pathlib import Path

from tests.crash.storm import weather


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200)
    parser.add_argument("--seed", type=int, default=2027)
    with tempfile.TemporaryDirectory() as folder:
        counts = asyncio.run(weather(Path(folder), patience=180, **vars(parser.parse_args())))
    print("| Count | |\n| --- | --- |")
    for name, count in counts.items():
        print(f"| {name} | {count} |")


if __name__ == "__main__":
    main()
