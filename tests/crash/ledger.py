"""A command target that writes down every install, so that none can go uncounted."""

import json
import sys
from pathlib import Path

if __name__ == "__main__":
    ledger, operation, facts = Path(sys.argv[1]), sys.argv[2], json.load(sys.stdin)
    if operation == "install":
        with ledger.open("a") as file:
            file.write(f"{facts['name']}\t{facts['new_key']}\n")
    elif operation == "status":
        installs = (line.split("\t") for line in ledger.read_text().splitlines())
        print(json.dumps({"keys": [key for name, key in installs if name == facts["name"]]}))
