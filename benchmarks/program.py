"""The product as its users have it. `make bench` installs it afresh, and names that Python."""

import os
import sys

# Isolated, so that neither the working folder nor PYTHONPATH puts the checkout in its place.
RELEVE = (os.environ.get("BENCH_PYTHON", sys.executable), "-I", "-m", "bot")
