"""Every benchmark that needs no outside data, one after the other. Leave the machine quiet."""

import subprocess
import sys

for name in "chat", "daemon", "commands", "tables", "mailbox", "claude", "soak", "crash":
    print(f"\n## {name}\n", flush=True)
    subprocess.run([sys.executable, "-m", f"benchmarks.{name}"], check=True)
